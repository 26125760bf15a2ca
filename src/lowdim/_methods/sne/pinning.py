"""A map around pinned rows.

Dense pins are a map already, and the free rows start among them. With sparse pins, the
free map is made first, and then rotated and warped to meet them. The forces depend on
the map's size, so in both cases the pins are first rescaled to the kernel's unit.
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

# A free row is in a new cluster if the share of pinned rows around it is below this
# many times the usual share around a pinned row.
RARER = 0.3

# A new cluster has at least this many rows. Fewer are outliers of an old one.
SMALLEST_CLUSTER = 8

# A cluster is this much narrower than a whole map of as many rows, which has voids.
COMPACTNESS = 0.85

# A new cluster is tried in this many directions from the old map, and each place is
# judged by its distances to this many pinned rows.
DIRECTIONS, COMPARED_ROWS = 64, 500

# In each direction, this share of the pinned rows may lie beyond the map's rim.
BEYOND_RIM = 0.005


def pinned_share(pinned: Bools, nearest: Ints) -> Floats:
    """The share of pinned rows among each row's neighbours' neighbours."""
    return pinned[nearest].mean(axis=1)[nearest].mean(axis=1)


def _start_among_pins(
    affinities: Affinities,
    nearest: Ints,
    pins: Floats,
    start: Start,
    settings: Settings,
    rng: np.random.Generator,
) -> Floats:
    """`pins`, with a place for each free row too.

    New clusters are mapped by themselves, and set at the rim. Other free rows go among
    their neighbours, and those with no path to a placed row go anywhere on the rim.
    """
    places, pinned = pins.copy(), ~np.isnan(pins[:, 0])
    rim = _Rim(affinities.points, pins, rng)
    if clusters := _new_clusters(pinned, nearest):
        new = np.concatenate(clusters)
        optimiser = Optimiser(affinities.among(new), settings, rng)
        places[new] = optimiser.descend(start._replace(places=start.places[new]))
    for rows in clusters:
        places[rows] = rim.beside(affinities.points[rows], places[rows])
    _among_neighbours(places, nearest)
    lost = np.isnan(places[:, 0])
    places[lost] = rim.anywhere(int(lost.sum()))
    return places


def _new_clusters(pinned: Bools, nearest: Ints) -> list[Ints]:
    """The connected groups of free rows with few pinned neighbours, largest first."""
    from scipy.sparse.csgraph import connected_components

    share = pinned_share(pinned, nearest)
    usual = np.median(share[pinned])
    new = np.flatnonzero(~pinned & (share < RARER * usual))
    if len(new) < SMALLEST_CLUSTER:
        return []
    links = as_matrix(nearest, np.ones(nearest.shape, np.int8), len(nearest))
    parts = connected_components(links[new][:, new], directed=False)[1]
    groups = np.split(new[np.argsort(parts)], np.cumsum(np.bincount(parts))[:-1])
    # With few pins, a small old group may have none by chance. So a group with pins
    # near it is counted by how many it should have had, and not by its rows.
    sizes = [len(rows) * (usual if share[rows].any() else 1) for rows in groups]
    by_size = np.argsort(np.array(sizes))[::-1]
    return [groups[at] for at in by_size if sizes[at] >= SMALLEST_CLUSTER]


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
        """A new cluster's own map, scaled, rotated and moved to just beyond the rim."""
        share, p = len(places) / self._count, places.shape[1]
        size = COMPACTNESS * spread(self._places) * share ** (1 / max(p, 2))
        places = (places - np.median(places, axis=0)) * (size / (spread(places) or 1))
        # Rotate it to agree with a linear fit of the old places on the data.
        old = self._points - self._points.mean(axis=0)
        trend = (points - points.mean(axis=0)) @ np.linalg.lstsq(old, self._places)[0]
        places = places @ best_rotation(places, trend)

        # Choose the direction where map distances best match the data's, up to scale.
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


# Pins are dense if a pinned row usually has this share of pinned rows around it.
DENSE = 0.08

# This many bisections find the size at which dense pins are at rest, to within a tenth.
# The map depends little on it.
HALVINGS = 5

# One pinned row cannot hold its cluster in place. So sparse pins have their neighbours
# pinned with them, up to this share of all rows.
MOST_HELD = 0.1

# The shifts that bring rows to their pins are averaged over neighbours this many times.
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
        places = _start_among_pins(
            affinities, nearest, usual * pins, start, settings, rng
        )
        places /= usual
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
    """Move a pinned row among its neighbours, where that lowers its total energy.

    The descent would not get there, since a spring pulls hardest near its pin.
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
        # No row lies exactly where its neighbours would put it, so ignore gains up to
        # 1.
        moves = relief @ ranks > 1 + PIN_SHARE * stiffness * strain(there - here)
        return np.where((moves & pinned[rows])[:, None], there, here)

    return np.vstack(each(better, spans(len(places), 15 * len(ranks) ** 2)))


def _brought_to_pins(
    places: Floats, pins: Floats, nearest: Ints
) -> tuple[Floats, Floats]:
    """The map, rotated and warped to meet the pins, and pins for the neighbours too."""
    from scipy.sparse.csgraph import dijkstra

    n, own = len(places), np.flatnonzero(~np.isnan(pins[:, 0]))
    middle = pins[own].mean(axis=0)
    places = places - places[own].mean(axis=0)
    places = middle + places @ best_rotation(places[own], pins[own] - middle)

    # Each row shifts as the nearest pinned row does. Nearness is along links, with the
    # long ones made costly, so that clusters stay whole.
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
