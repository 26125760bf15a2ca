"""Fitting a map that may tear, for CCA and CDA."""

from typing import Any, Literal, TypeAlias

import numpy as np

from lowdim._core.types import Floats, Init
from lowdim._data.options import check_choice, check_epochs, check_positive
from lowdim._graph.outliers import robust_diameter
from lowdim._methods.base.points import Points, require_spread
from lowdim._methods.mds.pairs import Misfit, Pairs
from lowdim._methods.mds.pinning import pin
from lowdim._methods.mds.placers import WEIGHTINGS
from lowdim._methods.unfolding.filling import filled_in
from lowdim._methods.unfolding.start import robust_start, typical_spacing

# The first and the last step, as shares of a pair's misfit.
RATES = (0.3, 0.02)

# Distances are all alike if nearest rows lie this share of the diameter apart.
ALIKE = 0.25

# A stress below this reads as a perfect map.
FLAWLESS = 1e-3

Falloff: TypeAlias = Literal["step", "exponential"]


def check_schedule(
    neighborhood: Any, weighting: Falloff, epochs: int
) -> tuple[float, float]:
    """Check the options, and give the neighbourhood's first and last size."""
    check_choice("weighting", weighting, ("step", "exponential"))
    check_epochs(epochs)
    if np.shape(neighborhood) != (2,):
        raise TypeError(
            f"neighborhood must be a pair (start, end), not {neighborhood!r}."
        )
    first, last = (check_positive("neighborhood", size) for size in neighborhood)
    if not 1e-6 <= last <= first <= 1e6:
        raise ValueError(
            "neighborhood must shrink from its start to its end, between 1e6 and "
            f"1e-6 diameters of the data, but is {neighborhood!r}."
        )
    return first, last


def fit_unfolding(
    method: str,
    points: Points,
    p: int,
    neighborhood: tuple[float, float],
    weighting: Falloff,
    init: Init,
    epochs: int,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """The fields of a `CCAResult`."""
    space, given = points.space, points.start(init, p)
    pairs = Pairs(space.matrix(space.descent_precision()), WEIGHTINGS[weighting])
    require_spread(pairs.delta)
    diameter, twins = robust_diameter(pairs.delta), space.twins()
    first, last = (diameter * size for size in neighborhood)
    if (spacing := typical_spacing(pairs.delta)) > ALIKE * diameter:
        # Any smaller neighbourhood would hold no pair, and leave the map as it is.
        last = max(last, min(first, spacing))

    start = robust_start(pairs.delta, p, given, twins, diameter, rng)
    places = pin(pairs, start, rng, epochs, RATES, (first, last))[0][twins]

    # Minimising a new row's own stress is worse: the few rows in reach expel it.
    fields, places = filled_in(method, points, places)
    misfit, reach = _local_misfit(pairs, places, last, points.masses)
    return fields | {
        "stress": misfit.relative_error() ** 0.5,
        "point_stress": points.source.table.cast(points.shared_out(misfit.shares())),
        "reach": reach * space.unit,
    }


def _local_misfit(
    pairs: Pairs, places: Floats, reach: float, masses: Floats | None
) -> tuple[Misfit, float]:
    """The misfit within `reach`, or within a wider one if that would flatter the map.

    It would if most rows had no other in reach, or if only the pairs beyond were wrong.
    """
    extent = float(np.linalg.norm(np.ptp(places, axis=0)))
    while True:
        sums = pairs.sums(places, reach=reach, masses=masses)
        misfit = sums.misfit()
        is_telling = np.median(sums.delta_squared) > 0
        if reach > extent or (is_telling and misfit.relative_error() > FLAWLESS**2):
            return misfit, reach
        reach *= 2
