"""Curvilinear component analysis."""

from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np

from lowdim._core.records import PER_ROW, record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Init, Landmarks, Progress, Seed
from lowdim._data.options import check_choice, check_epochs, check_positive, check_rng
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._graph.outliers import robust_diameter
from lowdim._kernels.mds import stress
from lowdim._methods.base.along_graph import contracted_landmarks, link_neighbors
from lowdim._methods.base.distance_result import DistanceResult
from lowdim._methods.base.points import (
    Points,
    Prototypes,
    check_sizes,
    choose_points,
    require_spread,
)
from lowdim._methods.mds.pairs import Misfit, Pairs
from lowdim._methods.mds.pivots import descend_by_pivots
from lowdim._methods.unfolding.filling import auto_landmarks, filled_in
from lowdim._methods.unfolding.start import robust_start, typical_spacing

# The first and the last step, as shares of a pair's misfit.
RATES = (0.3, 0.02)

# Distances count as all alike, as in noise of many dimensions, if a row's nearest lies
# this share of the diameter away.
ALIKE = 0.25

# A stress below this reads as a perfect map.
FLAWLESS = 1e-3

Falloff: TypeAlias = Literal["step", "exponential"]

# F(d) is 1 within the neighbourhood λ and 0 beyond it, or else exp(−d/λ).
FALLOFFS = {"step": stress.STEP, "exponential": stress.EXPONENTIAL}


@record("cca_result")
class CCAResult(DistanceResult):
    """The map of `cca`: a `Projection` with these fields.

    Attributes
    ----------
    stress : float
        √(ΣF(d)(δ − d)² / ΣF(d)δ²), with λ at `reach`. It speaks only of pairs
        that are close on the map. `quality` judges the whole map.
    point_stress : ndarray of shape (N,)
        Each row's share of the squared misfit. The shares add up to 1.
    reach : float
        The last neighbourhood, λ, in the map's units. It is doubled until most rows
        have another within it, and the stress shows any misfit that the map has.
    $distance_fields
    """

    stress: float
    point_stress: Annotated[Floats, "s", PER_ROW]
    reach: float

    _figures: ClassVar[tuple[str, ...]] = ("stress",)


def cca(
    X: Data,
    p: int = 2,
    *,
    neighborhood: tuple[float, float] = (1.2, 0.04),
    weighting: Falloff = "step",
    metric: Metric = UNSTATED,
    prototypes: Prototypes = None,
    landmarks: Landmarks = "auto",
    init: Init = "auto",
    epochs: int = 30,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> CCAResult:
    """Map rows so that what is near on the map is at its true distance.

    Curvilinear component analysis minimises ΣF(d)(δ − d)². Here δ is a distance in
    the data, d the distance on the map, and F falls with d. Pairs that are far apart
    on the map cost nothing, so a closed shape is torn open rather than flattened.

    Parameters
    ----------
    $X
    $p
    $neighborhood
    $metric
    $prototypes
    $landmarks
    $init
    $epochs
    $rng
    $workers
    $progress

    Returns
    -------
    CCAResult

    See Also
    --------
    cda : The same, on distances along the data.

    References
    ----------
    Demartines, P. and Hérault, J. (1997). Curvilinear component analysis: a
    self-organizing neural network for nonlinear mapping of data sets. *IEEE
    Transactions on Neural Networks* 8(1), 148-154.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.open_box().data
    >>> lowdim.quality(X, lowdim.cca(X)).auc > lowdim.quality(X, lowdim.sammon(X)).auc
    True
    """
    if hasattr(p, "__len__") and not isinstance(p, str):
        raise TypeError(
            "This cca is curvilinear component analysis, and its second argument, p, "
            "is the dimension of the map. It is not canonical correspondence analysis "
            "or canonical correlation. For the first, call "
            "canonical_correspondence(species, environment)."
        )
    with running(workers, progress):
        sizes = check_schedule(neighborhood, weighting, epochs)
        source, rng = read_source(X, metric), check_rng(rng)
        p, m = check_sizes(source, p, landmarks, prototypes, auto_landmarks(source))
        if source.paths:
            linked = link_neighbors(source, m, prototypes, rng)
            points = contracted_landmarks(linked, m, rng)
        else:
            points = choose_points(source, m, prototypes, rng).shuffled(rng)
        fields = fit_unfolding("cca", points, p, sizes, weighting, init, epochs, rng)
        return CCAResult(**fields)


def check_schedule(
    neighborhood: Any, weighting: Falloff, epochs: int
) -> tuple[float, float]:
    """Check the options, and give the neighbourhood's first and last size."""
    check_choice("weighting", weighting, FALLOFFS)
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
    pairs = Pairs(space.matrix(space.descent_precision()), FALLOFFS[weighting])
    require_spread(pairs.delta)
    diameter, twins = robust_diameter(pairs.delta), space.twins()
    first, last = (diameter * size for size in neighborhood)
    if (spacing := typical_spacing(pairs.delta)) > ALIKE * diameter:
        # Any smaller neighbourhood would hold no pair, and leave the map as it is.
        last = max(last, min(first, spacing))

    start = robust_start(pairs.delta, p, given, twins, diameter, rng)
    places = descend_by_pivots(pairs, start, rng, epochs, RATES, (first, last))[0][
        twins
    ]

    # Other rows are interpolated. Minimising a new row's own stress is worse, since
    # it lowers that stress by leaving the few rows within its reach.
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
