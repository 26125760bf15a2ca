"""Sammon's nonlinear mapping."""

import math

from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Landmarks, Progress, Seed
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._methods.base.points import Prototypes
from lowdim._methods.mds.fitting import StressResult, fit_distances, stress_result
from lowdim._methods.mds.problem import stress_problem
from lowdim._methods.mds.search import Search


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
        problem = stress_problem(
            X, p, weights, metric, prototypes, landmarks, rng, pin, stiffness
        )
        search = Search.of(problem, init, n_init, max_iter, tol)

        # Least squares, with each pair weighed by δ⁻¹: Σ(δ − d)²/δ. Relative to the
        # same sum for a map that is one point, Σδ, that is Sammon's stress.
        fit = fit_distances("sammon", problem, search, exponent=-1)
        return stress_result("sammon", problem, fit, search, power=1)
