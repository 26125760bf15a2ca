"""The result of the methods that minimise a stress."""

from typing import Annotated, ClassVar, Literal

from lowdim._core.records import PER_ROW, record
from lowdim._core.types import Floats
from lowdim._methods.base.distance_result import DistanceResult
from lowdim._methods.mds.monotone import Ties

Kind = Literal["sammon", "metric", "interval", "kruskal"]


@record("stress_result")
class StressResult(DistanceResult):
    """The map of `sammon`, `metric_mds` or `nonmetric_mds`.

    It is a `Projection` with these fields.

    Attributes
    ----------
    stress : float
        The method's own measure of misfit, free of units.
    point_stress : ndarray of shape (N,)
        Each row's share of the squared misfit. The shares add up to 1.
    converged : bool
        Whether the best start met `tol` within `max_iter`.
    n_iter : int
        The iterations of the best start.
    history : ndarray of shape (n_iter,)
        The stress after each of them. On landmarks, Sammon's mapping and ratio MDS
        follow one fixed schedule, which counts as one converged iteration. The other
        models record the iterations that fitted their function of δ.
    $distance_fields
    """

    stress: float
    point_stress: Annotated[Floats, "s", PER_ROW]
    converged: bool
    n_iter: int
    history: Annotated[Floats, "i"]
    _stress_kind: Kind
    _ties: Ties | None
    _weights: Annotated[Floats | None, "pairs", PER_ROW]

    _figures: ClassVar[tuple[str, ...]] = ("stress",)
