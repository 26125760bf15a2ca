"""Isomap: classical scaling of curvilinear distances."""

from typing import Any

from lowdim._core.threads import running
from lowdim._core.types import Data, Landmarks, Progress, Seed
from lowdim._data.options import check_count
from lowdim._data.spaces.metrics import UNSTATED, StraightMetric
from lowdim._data.table import Table
from lowdim._graph.landmarks.scaling import classical_scaling
from lowdim._graph.source import read_source
from lowdim._methods.base.distance_result import distance_fields
from lowdim._methods.base.graph_options import graph_metric
from lowdim._methods.base.problem import pose
from lowdim._methods.base.prototypes import Links, Prototypes
from lowdim._methods.mds.pairs import Pairs
from lowdim._methods.spectral.nystrom import (
    AUTO_LANDMARKS,
    full_eigenvalues,
    nystrom,
    placed_by_paths,
)
from lowdim._methods.spectral.results import IsomapResult

# Each landmark has a path to every row, so more rows get fewer landmarks.
USUAL_PATHS = 20_000_000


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
        problem = pose(
            source,
            p,
            landmarks=landmarks,
            auto_landmarks=_auto_landmarks(source.table, p),
            rng=rng,
            prototypes=prototypes,
            links=links,
            shuffle=False,
            outliers=False,
            paths="to rows",
            neighbors=neighbors,
        )
        delta = problem.space.matrix(source.table.dtype)
        scaling = classical_scaling(delta, p, masses=problem.masses)
        placer, places = nystrom(problem, scaling), scaling.places
        embedding = placed_by_paths(problem, placer)
        sums = Pairs(delta).sums(places, masses=problem.masses)
        return IsomapResult(
            **distance_fields(
                "isomap", problem, placer, places, embedding=embedding, rotate=False
            ),
            eigenvalues=full_eigenvalues(problem, scaling),
            residual_variance=1 - sums.correlation() ** 2,
            graph=problem.graph,
        )


def _auto_landmarks(table: Table, p: int) -> int:
    if not table.in_memory:
        return AUTO_LANDMARKS
    least = 50 + 25 * check_count("p", p)
    return min(AUTO_LANDMARKS, max(USUAL_PATHS // table.n, least))
