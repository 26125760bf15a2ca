"""Metric multidimensional scaling."""

from lowdim._core.docs import documented
from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Landmarks, Progress, Seed
from lowdim._geometry.metrics import Metric
from lowdim._pipeline.stress import StressResult, fit_stress, pose_stress


@documented
def metric_mds(
    X: Data,
    p: int = 2,
    *,
    weights: Data | None = None,
    metric: Metric = "euclidean",
    landmarks: Landmarks = "auto",
    init: Init = "auto",
    n_init: int | None = None,
    max_iter: int = 1000,
    tol: float = 1e-6,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> StressResult:
    """Map rows so as to keep their distances, by least squares.

    Minimises the stress √(Σw(δ − d)² / Σwδ²). Here δ is a distance in the data, d the
    distance on the map, and w the pair's weight.

    Parameters
    ----------
    $X
    $p
    $weights
    $metric
    $landmarks
    $init
    $n_init
    $max_iter
    $tol
    $rng
    $workers
    $progress

    Returns
    -------
    StressResult

    See Also
    --------
    sammon : Gives small distances more weight.
    classical_mds : Has a closed form.

    Examples
    --------
    >>> import lowdim
    >>> fit = lowdim.metric_mds(lowdim.datasets.open_box().data, 2)
    >>> fit.embedding.shape, round(fit.stress, 2)
    ((316, 2), 0.19)
    """
    with running(workers, progress):
        posed = pose_stress(
            X,
            p,
            "uniform",
            weights=weights,
            metric=metric,
            landmarks=landmarks,
            rng=rng,
        )
        return fit_stress("metric_mds", "metric", posed, init, n_init, max_iter, tol)
