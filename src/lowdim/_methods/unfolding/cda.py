"""Curvilinear distance analysis: CCA of curvilinear distances."""

from typing import Any

from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Landmarks, Progress, Seed
from lowdim._data.spaces.metrics import UNSTATED, StraightMetric
from lowdim._graph.source import read_source
from lowdim._methods.base.graph_options import graph_metric
from lowdim._methods.base.problem import pose
from lowdim._methods.base.prototypes import Links, Prototypes
from lowdim._methods.unfolding.filling import auto_landmarks
from lowdim._methods.unfolding.results import CDAResult
from lowdim._methods.unfolding.tearing import Falloff, check_schedule, fit_unfolding


def cda(
    X: Data,
    k: int | None = None,
    p: int = 2,
    *,
    neighborhood: tuple[float, float] = (1.2, 0.04),
    weighting: Falloff = "step",
    radius: float | None = None,
    links: Links = "neighbors",
    metric: StraightMetric = UNSTATED,
    neighbors: Any = None,
    prototypes: Prototypes = None,
    landmarks: Landmarks = "auto",
    init: Init = "auto",
    epochs: int = 30,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> CDAResult:
    """Unfold a sheet, tearing it where it cannot lie flat.

    Curvilinear distance analysis is `cca` on shortest paths through a graph of
    neighbouring rows, as `Curvilinear` describes.

    Parameters
    ----------
    $X
    $k
    $p
    $neighborhood
    $radius
    $links
    $graph_metric
    $neighbors
    $prototypes
    $landmarks
    $init
    $epochs
    $rng
    $workers
    $progress

    Returns
    -------
    CDAResult

    See Also
    --------
    isomap : Keeps all of these distances, and never tears.

    References
    ----------
    Lee, J. A., Lendasse, A. and Verleysen, M. (2004). Nonlinear projection with
    curvilinear distances: Isomap versus curvilinear distance analysis. *Neurocomputing*
    57, 49-76.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.swiss_roll(5000).data
    >>> fit = lowdim.cda(X, prototypes=600)
    >>> fit.embedding.shape, fit.prototype_embedding.shape
    ((5000, 2), (600, 2))
    """
    with running(workers, progress):
        sizes = check_schedule(neighborhood, weighting, epochs)
        source = read_source(X, graph_metric(k, radius, metric, p))
        problem = pose(
            source,
            p,
            prototypes=prototypes,
            links=links,
            landmarks=landmarks,
            auto_landmarks=auto_landmarks(source),
            rng=rng,
            paths="between landmarks",
            neighbors=neighbors,
        )
        fields = fit_unfolding("cda", problem, sizes, weighting, init, epochs)
        return CDAResult(**fields, graph=problem.graph)
