"""Setting the separately mapped parts of a graph beside one another."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.types import Bools, Floats, Ints
from lowdim._data.edges import edges_of

# The space between two parts, as a share of the larger one's width.
MARGIN = 0.2

# Parts are packed in rows, each this many times √(their total area) long.
SHELF_LENGTH = 1.5


def arranged(
    points: Floats, parts: Ints, outliers: Bools, graph: csr_array
) -> tuple[Floats, Floats]:
    """For each vertex, the factor and the offset that set its part beside the rest.

    Parts are numbered from the largest, which keeps its scale, and get squares whose
    areas follow their sizes. They are packed in shelves. Those of `outliers` go just
    outside, on the side of the rows to which the `graph` links them.
    """
    sizes, p = np.bincount(parts), points.shape[1]
    if len(sizes) == 1:
        return np.ones((1, 1)), np.zeros((1, p))
    low, high = np.full((2, len(sizes), p), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(low, parts, points)
    np.maximum.at(high, parts, points)
    widths = (high - low).max(axis=1)
    widths[widths == 0] = 1
    sides = widths[0] * (sizes / sizes[0]) ** (1 / min(p, 2))
    factors = (sides / widths)[:, None]
    offsets, is_outlying = -factors * (low + high) / 2, np.bincount(parts, outliers) > 0
    offsets[~is_outlying] += _shelved((1 + MARGIN) * sides[~is_outlying], p)
    if is_outlying.any():
        places = points * factors[parts] + offsets[parts]
        clearances = (MARGIN * sides[0] + sides[is_outlying]) / 2
        ends = _ends_of_links(places, parts, outliers, graph)[is_outlying]
        offsets[is_outlying] += _outside(places[~outliers], ends, clearances)
    return factors[parts], offsets[parts]


def _shelved(sides: Floats, p: int) -> Floats:
    """The centres of squares, of descending sides, in rows of about equal length."""
    length = np.inf if p == 1 else SHELF_LENGTH * np.sqrt(np.square(sides).sum())
    centres = np.zeros((len(sides), max(p, 2)))
    left, top, height = 0.0, 0.0, sides[0]
    for at, side in enumerate(sides):
        if left + side > length:
            left, top, height = 0.0, top + height, side
        centres[at, :2] = left + side / 2, top + height / 2
        left += side
    return (centres - centres[0])[:, :p]


def _ends_of_links(
    places: Floats, parts: Ints, outliers: Bools, graph: csr_array
) -> Floats:
    """For each part, the mean place of the ordinary rows that its outliers link to.

    A part without such links gets a random place.
    """
    tails, heads, _ = edges_of(graph)
    leaving = outliers[tails] & ~outliers[heads]
    owners, count = parts[tails[leaving]], parts.max() + 1
    sums = np.zeros((count, places.shape[1]))
    np.add.at(sums, owners, places[heads[leaving]])
    counts = np.bincount(owners, minlength=count)[:, None]
    box = places[~outliers].min(axis=0), places[~outliers].max(axis=0)
    anywhere = np.random.default_rng(0).uniform(*box, sums.shape)
    return np.divide(sums, counts, out=anywhere, where=counts > 0)


def _outside(places: Floats, points: Floats, clearances: Floats) -> Floats:
    """The points, each moved through the nearest side of the places' box."""
    low, high = places.min(axis=0), places.max(axis=0)
    shown = min(points.shape[1], 2)  # So that they are outside in a plot too.
    depths = np.hstack([(points - low)[:, :shown], (high - points)[:, :shown]])
    upper, axes = np.divmod(depths.argmin(axis=1), shown)
    moved = points.copy()
    moved[np.arange(len(points)), axes] = np.where(
        upper, high[axes] + clearances, low[axes] - clearances
    )
    return moved
