"""Sammon's nonlinear mapping."""

import math

from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Landmarks, Progress, Seed
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._methods.base.points import Prototypes
from lowdim._methods.mds.fitting import fit_distances, replay_distances, stress_result
from lowdim._methods.mds.result import StressResult
from lowdim._methods.mds.search import Search
from lowdim._methods.mds.weighted import pose_weighted


def sammon(
    X: Data,
    p: int = 2,
    *,
    weights: Data | None = None,
    metric: Metric = UNSTATED,
    prototypes: Prototypes = None,
    landmarks: Landmarks = "auto",
    pin: Data = None,
    stiffness: float = math.inf,
    init: Init = "auto",
    n_init: int | None = None,
    max_iter: int = 1000,
    tol: float = 1e-6,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> StressResult:
    """Map rows so as to keep their distances, the small ones above all.

    Minimises Sammon's stress, Σw(δ − d)²/δ ÷ Σwδ, over the pairs with δ > 0. Here δ
    is a distance in the data, d the distance on the map, and w the pair's weight.

    Parameters
    ----------
    $X
    $p
    $weights
    $metric
    $prototypes
    $landmarks
    $pin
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
    metric_mds : Weighs all distances alike.

    References
    ----------
    Sammon, J. W. (1969). A nonlinear mapping for data structure analysis. *IEEE
    Transactions on Computers* C-18(5), 401-409.

    Examples
    --------
    >>> import lowdim
    >>> fit = lowdim.sammon(lowdim.datasets.open_box().data, 2)
    >>> fit.embedding.shape, round(fit.stress, 3)
    ((316, 2), 0.049)
    """
    with running(workers, progress):
        posed = pose_weighted(
            X, p, weights, metric, prototypes, landmarks, rng, pin, stiffness
        )
        search = Search.of(posed, init, n_init, max_iter, tol)
        # Sammon's stress is the least-squares one, with each pair weighed by 1/δ.
        if posed.replays:
            fit = replay_distances("sammon", posed, "inverse", search)
        else:
            fit = fit_distances("sammon", posed, "inverse", search)
        return stress_result("sammon", posed, fit, max_iter)
