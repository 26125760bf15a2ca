"""A stress map in which the caller has pinned some rows."""

import numpy as np

from lowdim._core.numerics.lbfgs import Objective, minimize
from lowdim._core.numerics.procrustes import best_rotation
from lowdim._core.numerics.runs import Run, best_of
from lowdim._core.types import Bools, Floats
from lowdim._data.pins import Pins
from lowdim._methods.base.framed import Frame
from lowdim._methods.base.springs import Springs
from lowdim._methods.mds.descent import JITTER, Descent
from lowdim._methods.mds.search import MARGIN, Search

# A spring's reach, as a share of a typical distance.
SPRING_REACH = 0.1

# Pins that are this many times too near or too far apart are in other units.
UNIT_LEEWAY = 5.0


def with_pins(
    descent: Descent, free: Floats, pins: Pins, unit: float, search: Search
) -> tuple[Run[Floats], Frame]:
    """From a map that ignores the pins, one that honours them, and its frame.

    `unit` is that of the distances. A stress of their order alone has no unit, so there
    the pins set the size too.
    """
    pinned = pins.pinned
    origin = pins.places[pinned].mean(axis=0)
    given, free = pins.places[pinned] - origin, free - free[pinned].mean(axis=0)
    stretch = np.linalg.norm(given) / (np.linalg.norm(free[pinned]) or np.inf)
    if descent.is_scale_free:
        unit = float(stretch) or unit
    elif stretch and not 1 / UNIT_LEEWAY < stretch / unit < UNIT_LEEWAY:
        raise ValueError(
            f"The pins lie {stretch / unit:.3g} times as far apart as their rows do, "
            "and this map has the units of the distances. Rescale the pins, or use "
            "nonmetric_mds, which takes its size from them."
        )
    turned = free @ best_rotation(free[pinned], given)
    springs = springs_of(pins, Frame(origin, unit), descent)
    starts = [turned, _beside_pins(descent, springs.pins, turned, search.rng)]
    runs = (_settle(descent, springs, start, search) for start in starts)
    return descent.absolute(best_of(runs, MARGIN)), Frame(origin, unit)


def springs_of(pins: Pins, frame: Frame, descent: Descent) -> Springs:
    reach = SPRING_REACH * descent.pairs.typical_distance
    return Springs((pins.places - frame.origin) / frame.unit, pins.stiffness, reach)


def _beside_pins(
    descent: Descent, pins: Floats, turned: Floats, rng: np.random.Generator
) -> Floats:
    """A start with each row by its nearest pin, if the pins are of another minimum."""
    pinned = np.flatnonzero(~np.isnan(pins[:, 0]))
    delta = descent.pairs.delta[:, pinned]
    nearest = pinned[np.where(delta < 0, np.inf, delta).argmin(axis=1)]
    noise = JITTER * descent.pairs.typical_distance * rng.standard_normal(pins.shape)
    start = pins[nearest] + turned - turned[nearest] + noise
    start[pinned] = pins[pinned]
    return start[descent.twins]


def _settle(
    descent: Descent, springs: Springs, start: Floats, search: Search
) -> Run[Floats]:
    pinned, scaling = np.tile(springs.pinned, descent.p), descent.scaling
    objective = descent.with_twins(descent.free_objective)
    point, pins = start.T.flatten(), springs.pins.T.ravel()
    if springs.stiffness == np.inf:
        point[pinned] = pins[pinned]
        objective = _holding(objective, pinned)
    else:
        objective = _pulling(objective, springs, scaling[: len(start)])
        scaling = scaling / (1 + springs.stiffness * pinned)
    run = minimize(objective, point, scaling, search.max_iter, search.tol)
    return run._replace(state=run.state.reshape(descent.p, -1).T.copy())


def _holding(objective: Objective, pinned: Bools) -> Objective:
    """L-BFGS steps within the span of the gradients, so these entries never move."""

    def evaluate(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(point)
        return value, np.where(pinned, 0, gradient)

    return evaluate


def _pulling(objective: Objective, springs: Springs, scaling: Floats) -> Objective:
    """Each spring counts in proportion to its row's own weight in the stress."""
    weights = 1 / np.where(scaling, scaling, 1)

    def evaluate(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(point)
        places = point.reshape(-1, len(weights)).T
        pulls = weights * springs.slopes(places).T
        energy = float(weights @ springs.energies(places))
        return value + energy, gradient + pulls.ravel()

    return evaluate
