"""A map around pinned rows.

Where pins are dense they are a map already, which the free rows join. Where they are
few, the free map is made first, and then brought to them. The forces depend on the
map's size, so either way the work is done in the kernel's own unit.
"""

import math
from typing import NamedTuple

import numpy as np

from lowdim._core.numerics.lists import as_matrix
from lowdim._core.numerics.procrustes import best_rotation
from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Floats, Ints
from lowdim._graph.landmarks.sampling import random_rows
from lowdim._methods.base.framed import Frame
from lowdim._methods.base.springs import Springs
from lowdim._methods.sne.affinities import Affinities
from lowdim._methods.sne.descent import (
    FAINT_NOISE,
    SIZE_RANGE,
    Optimiser,
    Settings,
    Start,
    spread,
)
from lowdim._methods.sne.forces import PIN_SHARE, STIFFEST
from lowdim._methods.sne.placing import settled, widest_spacing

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
    affinities: Affinities,
    nearest: Ints,
    pins: Floats,
    start: Start,
    settings: Settings,
    rng: np.random.Generator,
) -> Floats:
    """`pins`, with a place for each free row too."""
    places, pinned = pins.copy(), ~np.isnan(pins[:, 0])
    rim = _Rim(affinities.points, pins, rng)
    if kinds := _new_kinds(pinned, nearest):
        new = np.concatenate(kinds)
        optimiser = Optimiser(affinities.among(new), settings, rng)
        places[new] = optimiser.descend(start._replace(places=start.places[new]))
    for rows in kinds:
        places[rows] = rim.beside(affinities.points[rows], places[rows])
    _among_neighbours(places, nearest)
    lost = np.isnan(places[:, 0])
    places[lost] = rim.anywhere(int(lost.sum()))
    return places


def turned_towards(
    places: Floats, goals: Floats, among: Ints | slice = slice(None)
) -> Floats:
    """Turned or mirrored about 0, so that some of them best meet their goals."""
    return places @ best_rotation(places[among], goals)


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


# Pins are dense if they are this share of each other's neighbours.
DENSE = 0.08

# So many halvings find the size at which dense pins are at rest to a tenth. The map
# depends little on it.
HALVINGS = 5

# One row cannot hold its cluster in place, so a few pins are helped by their
# neighbours, as long as no more than this share of all rows is held.
MOST_HELD = 0.1

# The shifts that bring rows to their pins are averaged over neighbours so many times.
SMOOTHINGS = 20


class Pinned(NamedTuple):
    optimiser: Optimiser
    places: Floats
    frame: Frame


def around_pins(
    affinities: Affinities,
    nearest: Ints,
    pins: Floats,
    stiffness: float,
    start: Start,
    settings: Settings,
    rng: np.random.Generator,
) -> Pinned:
    """`pins` is NaN for a free row, and `nearest` lists each row's neighbours."""
    (n, p), pinned = pins.shape, ~np.isnan(pins[:, 0])
    centre, size = np.median(pins[pinned], axis=0), spread(pins[pinned])
    pins = (pins - centre) / (size or 1)
    dense = bool(size and np.median(pinned_share(pinned, nearest)[pinned]) >= DENSE)
    if dense:
        usual = math.sqrt(n)
        places = joined(affinities, nearest, usual * pins, start, settings, rng) / usual
        optimiser = Optimiser(affinities, settings, rng)
        scale = _resting_scale(optimiser, places, usual)
        places, pins = scale * places, scale * pins
        if stiffness <= STIFFEST:
            places = _with_changed_rows_moved(places, pinned, nearest, stiffness)
    else:
        optimiser = Optimiser(affinities, settings, rng)
        places = optimiser.descend(start).astype(np.float64)
        scale = (spread(places[pinned]) if size else 0) or 1.0
        places, pins = _brought_to_pins(places, scale * pins, nearest)
    free = np.isnan(pins[:, :1]) | (stiffness <= STIFFEST)
    places += FAINT_NOISE * free * rng.standard_normal((n, p))
    springs = Springs(pins, stiffness, math.hypot(1, widest_spacing(places, nearest)))
    places = optimiser.descend_pinned(places, springs, layout=dense)
    return Pinned(optimiser, places, Frame(centre, (size or 1) / scale))


def _resting_scale(optimiser: Optimiser, places: Floats, usual: float) -> float:
    """The zoom at which the pushes balance the pulls, by bisection."""
    scale, factor = usual, float(SIZE_RANGE)
    for _ in range(HALVINGS):
        factor = math.sqrt(factor)
        scale *= factor if optimiser.growth(scale * places) > 0 else 1 / factor
    return scale


def _with_changed_rows_moved(
    places: Floats, pinned: Bools, nearest: Ints, stiffness: float
) -> Floats:
    """A row starts among its neighbours, if that strains its links less than its pin.

    The descent would not find that place, since a spring pulls hardest near its pin.
    """
    ranks = 1 / np.arange(1, nearest.shape[1] + 1)
    ranks /= ranks.sum()
    widest = widest_spacing(places, nearest)

    def strain(offsets: Floats) -> Floats:
        return np.log1p(np.square(offsets / (widest or 1)).sum(axis=-1))

    def better(rows: slice) -> Floats:
        here, theirs = places[rows], places[nearest[rows]]
        there = settled(theirs, np.tile(ranks, (len(here), 1)), widest)
        relief = strain(theirs - here[:, None]) - strain(theirs - there[:, None])
        # No row is quite where its neighbours would put it, so a gain of 1 is noise.
        moves = relief @ ranks > 1 + PIN_SHARE * stiffness * strain(there - here)
        return np.where((moves & pinned[rows])[:, None], there, here)

    return np.vstack(each(better, spans(len(places), 15 * len(ranks) ** 2)))


def _brought_to_pins(
    places: Floats, pins: Floats, nearest: Ints
) -> tuple[Floats, Floats]:
    """The map, turned and bent to meet the pins, and the pins with their helpers."""
    from scipy.sparse.csgraph import dijkstra

    n, own = len(places), np.flatnonzero(~np.isnan(pins[:, 0]))
    middle = pins[own].mean(axis=0)
    places = places - places[own].mean(axis=0)
    places = middle + turned_towards(places, pins[own] - middle, own)

    # Each row moves as the pin that is nearest by short links, so clusters stay whole.
    costs = 1 + np.square(places[nearest] - places[:, None]).sum(axis=2)
    paths = as_matrix(nearest.copy(), costs, n)
    sources = dijkstra(paths, False, own, True, min_only=True)[2]
    reached, shifts = sources >= 0, np.zeros_like(places)
    shifts[reached] = (pins - places)[sources[reached]]

    held = np.union1d(own, nearest[own, : int(MOST_HELD * n / len(own))])
    fixed, weights = shifts[held], 1 / costs
    means = as_matrix(nearest, weights / weights.sum(axis=1, keepdims=True), n)
    for _ in range(SMOOTHINGS):
        shifts = means @ shifts
        shifts[held] = fixed
    pins = np.full_like(pins, np.nan)
    pins[held] = places[held] + fixed
    return places + shifts, pins
