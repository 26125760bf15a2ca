"""Where free rows start on a map of pinned ones.

Most start among their neighbours. A new kind of row has no pinned neighbours: it is
mapped by itself, and put outside the old map, where its distances fit best.
"""

import numpy as np

from lowdim._core.numerics.lists import as_matrix
from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Floats, Ints
from lowdim._graph.landmarks.sampling import random_rows
from lowdim._methods.sne.engine import Dynamics, Engine, Graph
from lowdim._methods.sne.placer import settled, widest_spacing
from lowdim._methods.sne.start import Start, spread

# A row is of a new kind if pins are this much rarer around it than around each other.
RARER = 0.3

# Fewer such rows together are outliers of an old kind.
SMALLEST_KIND = 8

# A cluster is this much narrower than a whole map of as many rows, which has voids.
COMPACTNESS = 0.85

# So many places around the map are tried, against so many of its rows.
DIRECTIONS, COMPARED_ROWS = 64, 500

# The map's rim leaves out this share of its rows.
BEYOND_RIM = 0.005


def pinned_share(pinned: Bools, nearest: Ints) -> Floats:
    """The share of pins among each row's neighbours' neighbours."""
    return pinned[nearest].mean(axis=1)[nearest].mean(axis=1)


def joined(
    graph: Graph,
    nearest: Ints,
    pins: Floats,
    start: Start,
    dynamics: Dynamics,
    rng: np.random.Generator,
) -> Floats:
    """`pins`, with a place for each free row too."""
    places, pinned = pins.copy(), ~np.isnan(pins[:, 0])
    rim = _Rim(graph.points, pins, rng)
    if kinds := _new_kinds(pinned, nearest):
        new, p = np.concatenate(kinds), pins.shape[1]
        engine = Engine(graph.among(new), p, dynamics, rng)
        places[new] = engine.descend(start._replace(places=start.places[new]))
    for rows in kinds:
        places[rows] = rim.beside(graph.points[rows], places[rows])
    _among_neighbours(places, nearest)
    lost = np.isnan(places[:, 0])
    places[lost] = rim.anywhere(int(lost.sum()))
    return places


def turned_towards(
    places: Floats, goals: Floats, among: Ints | slice = slice(None)
) -> Floats:
    """Turned or mirrored about 0, so that some of them best meet their goals."""
    from scipy.linalg import orthogonal_procrustes

    return places @ orthogonal_procrustes(places[among], goals)[0]


def _new_kinds(pinned: Bools, nearest: Ints) -> list[Ints]:
    """The rows of each, largest first."""
    from scipy.sparse.csgraph import connected_components

    share = pinned_share(pinned, nearest)
    usual = np.median(share[pinned])
    new = np.flatnonzero(~pinned & (share < RARER * usual))
    if len(new) < SMALLEST_KIND:
        return []
    links = as_matrix(nearest, np.ones(nearest.shape, np.int8), len(nearest))
    parts = connected_components(links[new][:, new], directed=False)[1]
    kinds = np.split(new[np.argsort(parts)], np.cumsum(np.bincount(parts))[:-1])
    # Where pins are thinly spread, a small group can lack them by chance.
    sizes = [len(rows) * (usual if share[rows].any() else 1) for rows in kinds]
    return [
        kinds[at]
        for at in np.argsort(np.array(sizes))[::-1]
        if sizes[at] >= SMALLEST_KIND
    ]


def _among_neighbours(places: Floats, nearest: Ints) -> None:
    """Fill in each row that has a placed neighbour, until none is left."""
    ranks = 1 / np.arange(1, nearest.shape[1] + 1)
    waiting, known = np.isnan(places[:, 0]), np.nan_to_num(places)
    widest = widest_spacing(known, nearest)

    def place(own: Ints) -> Floats:
        return settled(known[nearest[own]], ranks * ~waiting[nearest[own]], widest)

    while len(ready := np.flatnonzero(waiting & ~waiting[nearest].all(axis=1))):
        blocks = [ready[some] for some in spans(len(ready), 15 * len(ranks) ** 2)]
        places[ready] = known[ready] = np.vstack(each(place, blocks))
        waiting[ready] = False


class _Rim:
    """The edge of the map in some directions. It moves out as clusters are added."""

    def __init__(self, points: Floats, pins: Floats, rng: np.random.Generator) -> None:
        pinned = np.flatnonzero(~np.isnan(pins[:, 0]))
        compared = pinned[random_rows(len(pinned), COMPARED_ROWS, rng)]
        self._points, self._places = points[compared], pins[compared]
        self._count, self._rng = len(pinned), rng
        self._directions = rng.standard_normal((DIRECTIONS, pins.shape[1]))
        self._directions /= np.linalg.norm(self._directions, axis=1, keepdims=True)
        self._edges = self._extent(self._places)

    def beside(self, points: Floats, places: Floats) -> Floats:
        """A cluster's own map, given the size, the turn and the place that suit it."""
        share, p = len(places) / self._count, places.shape[1]
        size = COMPACTNESS * spread(self._places) * share ** (1 / max(p, 2))
        places = (places - np.median(places, axis=0)) * (size / (spread(places) or 1))
        # It is turned to continue the trend of the old map.
        old = self._points - self._points.mean(axis=0)
        trend = (points - points.mean(axis=0)) @ np.linalg.lstsq(old, self._places)[0]
        places = turned_towards(places, trend)

        centres = self._directions * (self._edges + self._extent(-places))[:, None]
        wanted = np.linalg.norm(self._points - points.mean(axis=0), axis=1)
        found = np.linalg.norm(centres[:, None] - self._places, axis=2)
        places += centres[np.argmax(found @ wanted / np.linalg.norm(found, axis=1))]
        self._edges = np.maximum(self._edges, self._extent(places))
        return places

    def anywhere(self, count: int) -> Floats:
        chosen = self._rng.integers(DIRECTIONS, size=count)
        return self._directions[chosen] * self._edges[chosen, None]

    def _extent(self, places: Floats) -> Floats:
        return np.quantile(places @ self._directions.T, 1 - BEYOND_RIM, axis=0)
