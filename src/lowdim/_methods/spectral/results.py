"""The results of the spectral methods."""

from typing import Annotated, ClassVar

from scipy.sparse import csr_array

from lowdim._core.records import PER_ROW, record
from lowdim._core.types import Floats, Ints
from lowdim._methods.base.distance_result import DistanceResult
from lowdim._methods.base.projection import Projection


@record("classical_mds_result")
class ClassicalMDSResult(DistanceResult):
    """The map of `classical_mds`: a `Projection` with these fields.

    Attributes
    ----------
    eigenvalues : ndarray of shape (p,)
        The leading eigenvalues: each axis's sum of squares.
    explained_variance_ratio : ndarray of shape (p,)
        Their shares of the trace, which counts the negative eigenvalues too.
    correction_constant : float
        The c of the correction, or 0.
    $distance_fields
    """

    eigenvalues: Annotated[Floats, "p"]
    explained_variance_ratio: Annotated[Floats, "p"]
    correction_constant: float

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)


@record("isomap_result")
class IsomapResult(DistanceResult):
    """The map of `isomap`: a `Projection` with these fields.

    Attributes
    ----------
    eigenvalues : ndarray of shape (p,)
        The leading eigenvalues: each axis's sum of squares.
    residual_variance : float
        1 − r² between the curvilinear distances and those on the map.
    graph : scipy.sparse.csr_array
        The links between rows, with their lengths.
    $distance_fields
    """

    eigenvalues: Annotated[Floats, "p"]
    residual_variance: float
    graph: Annotated[csr_array, "g g", PER_ROW]

    _figures: ClassVar[tuple[str, ...]] = ("residual_variance",)


@record("kernel_pca_result")
class KernelPCAResult(Projection):
    """The map of `kernel_pca`: a `Projection` with these fields.

    Attributes
    ----------
    eigenvalues : ndarray of shape (p,)
        The leading eigenvalues of the centred kernel matrix, divided by N: each
        axis's mean square.
    gamma : float or None
        The one in use, for a kernel that has one.
    exact : bool
        False if the fit used landmarks, so that its eigenvalues are estimates.
    landmarks : ndarray or None
        The row numbers of the landmarks.
    """

    eigenvalues: Annotated[Floats, "p"]
    gamma: float | None
    exact: bool
    landmarks: Annotated[Ints | None, "l"]

    _figures: ClassVar[tuple[str, ...]] = ("eigenvalues",)

    def _summary(self) -> list[str]:
        if self.landmarks is None:
            return super()._summary()
        estimate = super()._summary()[0].replace("=", "~")
        return [estimate, f"estimated from {len(self.landmarks):,} landmarks"]
