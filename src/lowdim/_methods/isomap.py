"""Isomap: classical scaling of curvilinear distances."""

from typing import Annotated, ClassVar

from scipy.sparse import csr_array

from lowdim._core.docs import documented
from lowdim._core.records import PER_ROW, record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Landmarks, Progress, Seed
from lowdim._geometry.metrics import StraightMetric
from lowdim._geometry.prototypes import Links, Prototypes
from lowdim._geometry.reading import read_source
from lowdim._pipeline.problem import DistanceResult, graph_metric, pose
from lowdim._pipeline.spectral import AUTO_LANDMARKS, full_eigenvalues, nystrom
from lowdim._solvers.pairs import Pairs
from lowdim._solvers.scaling import classical_scaling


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


@documented
def isomap(
    X: Data,
    k: int | None = None,
    p: int = 2,
    *,
    radius: float | None = None,
    links: Links = "neighbors",
    metric: StraightMetric = "euclidean",
    prototypes: Prototypes = None,
    landmarks: Landmarks = "auto",
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> IsomapResult:
    """Unroll a curled sheet, by classical scaling of the distances along it.

    Those distances are shortest paths through a graph of neighbouring rows, as
    `Curvilinear` describes.

    Parameters
    ----------
    $X
    $k
    $p
    $radius
    $links
    $graph_metric
    $prototypes
    $landmarks
    $rng
    $workers
    $progress

    Returns
    -------
    IsomapResult

    Examples
    --------
    >>> import lowdim
    >>> fit = lowdim.isomap(lowdim.datasets.swiss_roll(2000).data, 10, 2)
    >>> fit.residual_variance < 0.001
    True
    """
    with running(workers, progress):
        source = read_source(X, graph_metric(k, radius, metric, p))
        problem = pose(
            source,
            p,
            landmarks=landmarks,
            auto_landmarks=AUTO_LANDMARKS,
            rng=rng,
            prototypes=prototypes,
            links=links,
            shuffle=False,
        )
        delta = problem.space.matrix(source.table.dtype)
        scaling = classical_scaling(delta, p)
        return IsomapResult(
            **problem.fields(
                "isomap", nystrom(problem, scaling), scaling.places, rotate=False
            ),
            eigenvalues=full_eigenvalues(problem, scaling),
            residual_variance=1 - Pairs(delta).sums(scaling.places).correlation() ** 2,
            graph=problem.graph,
        )
