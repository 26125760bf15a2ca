"""A map around pinned rows.

Where pins are dense they are a map already, which the free rows join. Where they are
few, the free map is made first, and then brought to them. The forces depend on the
map's size, so either way the work is done in the kernel's own unit.
"""

import math
from typing import NamedTuple

import numpy as np

from lowdim._core.numerics.lists import as_matrix
from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Floats, Ints
from lowdim._methods.base.framed import Frame
from lowdim._methods.sne.engine import Dynamics, Engine, Graph
from lowdim._methods.sne.newcomers import joined, pinned_share, turned_towards
from lowdim._methods.sne.placer import settled, widest_spacing
from lowdim._methods.sne.springs import PIN_SHARE, STIFFEST, Pinning
from lowdim._methods.sne.start import FIRST_SPREAD, SIZE_RANGE, Start, spread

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
    engine: Engine
    places: Floats
    frame: Frame


def around_pins(
    graph: Graph,
    nearest: Ints,
    pins: Floats,
    stiffness: float,
    start: Start,
    dynamics: Dynamics,
    rng: np.random.Generator,
) -> Pinned:
    """`pins` is NaN for a free row, and `nearest` lists each row's neighbours."""
    (n, p), pinned = pins.shape, ~np.isnan(pins[:, 0])
    centre, size = np.median(pins[pinned], axis=0), spread(pins[pinned])
    pins = (pins - centre) / (size or 1)
    dense = bool(size and np.median(pinned_share(pinned, nearest)[pinned]) >= DENSE)
    if dense:
        usual = math.sqrt(n)
        places = joined(graph, nearest, usual * pins, start, dynamics, rng) / usual
        engine = Engine(graph, p, dynamics, rng)
        scale = _resting_scale(engine, places, usual)
        places, pins = scale * places, scale * pins
        if stiffness <= STIFFEST:
            places = _with_changed_rows_moved(places, pinned, nearest, stiffness)
    else:
        engine = Engine(graph, p, dynamics, rng)
        places = engine.descend(start).astype(np.float64)
        scale = (spread(places[pinned]) if size else 0) or 1.0
        places, pins = _brought_to_pins(places, scale * pins, nearest)
    free = np.isnan(pins[:, :1]) | (stiffness <= STIFFEST)
    places += FIRST_SPREAD * free * rng.standard_normal((n, p))
    pinning = Pinning(pins, stiffness, widest_spacing(places, nearest))
    places = engine.descend_pinned(places, pinning, layout=dense)
    return Pinned(engine, places, Frame(centre, (size or 1) / scale))


def _resting_scale(engine: Engine, places: Floats, usual: float) -> float:
    """The zoom at which the pushes balance the pulls, by bisection."""
    scale, factor = usual, float(SIZE_RANGE)
    for _ in range(HALVINGS):
        factor = math.sqrt(factor)
        scale *= factor if engine.growth(scale * places) > 0 else 1 / factor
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
