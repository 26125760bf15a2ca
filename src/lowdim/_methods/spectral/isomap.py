"""Isomap: classical scaling of curvilinear distances."""

from typing import Annotated, Any, ClassVar

from scipy.sparse import csr_array

from lowdim._core.records import PER_ROW, record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Landmarks, Progress, Seed
from lowdim._data.options import check_count, check_rng
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import UNSTATED, StraightMetric
from lowdim._data.table import Table
from lowdim._graph.landmarks.scaling import classical_scaling
from lowdim._methods.base.along_graph import (
    Links,
    graph_metric,
    landmarks_along,
    link_neighbors,
    links_of,
)
from lowdim._methods.base.distance_result import DistanceResult, distance_fields
from lowdim._methods.base.points import Prototypes, check_sizes
from lowdim._methods.mds.pairs import Pairs
from lowdim._methods.spectral.nystrom import (
    AUTO_LANDMARKS,
    full_eigenvalues,
    nystrom,
    placed_by_paths,
)

# Each landmark has a path to every row, so more rows get fewer landmarks.
USUAL_PATHS = 20_000_000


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


def isomap(
    X: Data,
    k: int | None = None,
    p: int = 2,
    *,
    radius: float | None = None,
    links: Links = "neighbors",
    metric: StraightMetric = UNSTATED,
    neighbors: Any = None,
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
    $neighbors
    $prototypes
    $landmarks
    $rng
    $workers
    $progress

    Returns
    -------
    IsomapResult

    References
    ----------
    Tenenbaum, J. B., de Silva, V. and Langford, J. C. (2000). A global geometric
    framework for nonlinear dimensionality reduction. *Science* 290, 2319-2323.

    Examples
    --------
    >>> import lowdim
    >>> fit = lowdim.isomap(lowdim.datasets.swiss_roll(2000).data, 10, 2)
    >>> fit.residual_variance < 0.001
    True
    """
    with running(workers, progress):
        source = read_source(X, graph_metric(k, radius, metric, p))
        rng, auto = check_rng(rng), _auto_landmarks(source.table, p)
        p, m = check_sizes(source, p, landmarks, prototypes, auto)

        # Link each row to its nearest neighbours.
        linked = link_neighbors(source, m, prototypes, rng, links, neighbors)
        # Find the shortest paths between all rows, or between landmarks.
        points = landmarks_along(linked, m, rng)
        shortest_paths = points.space.matrix(source.table.dtype)
        # Lay those lengths out flat.
        scaling = classical_scaling(shortest_paths, p, masses=points.masses)

        placer, places = nystrom(points, scaling), scaling.places
        embedding = placed_by_paths(points, placer)
        sums = Pairs(shortest_paths).sums(places, masses=points.masses)
        return IsomapResult(
            **distance_fields(
                "isomap", points, placer, places, embedding=embedding, rotate=False
            ),
            eigenvalues=full_eigenvalues(points, scaling),
            residual_variance=1 - sums.correlation() ** 2,
            graph=links_of(linked),
        )


def _auto_landmarks(table: Table, p: int) -> int:
    if not table.in_memory:
        return AUTO_LANDMARKS
    least = 50 + 25 * check_count("p", p)
    return min(AUTO_LANDMARKS, max(USUAL_PATHS // table.n, least))
