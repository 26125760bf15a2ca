"""The results of CCA, CDA and Isotop."""

from typing import Annotated, ClassVar

from scipy.sparse import csr_array

from lowdim._core.records import PER_ROW, record
from lowdim._core.types import Floats
from lowdim._methods.base.distance_result import DistanceResult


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


@record("cda_result")
class CDAResult(CCAResult):
    """The map of `cda`: a `CCAResult` with one more field.

    Attributes
    ----------
    graph : scipy.sparse.csr_array
        The links between rows or prototypes, with their lengths.
    """

    graph: Annotated[csr_array, "g g", PER_ROW]


@record("isotop_result")
class IsotopResult(DistanceResult):
    """The map of `isotop`: a `Projection` with these fields.

    Attributes
    ----------
    graph : scipy.sparse.csr_array
        The links between rows or prototypes, with their lengths.
    $distance_fields
    """

    graph: Annotated[csr_array, "g g", PER_ROW]
