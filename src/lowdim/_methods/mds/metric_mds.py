"""Metric multidimensional scaling."""

import math
from typing import Literal

from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Landmarks, Progress, Seed
from lowdim._data.options import check_choice
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._methods.base.points import Prototypes
from lowdim._methods.mds.disparity_descent import Interval
from lowdim._methods.mds.fitting import (
    fit_disparities,
    fit_distances,
    replay_disparities,
    replay_distances,
    stress_result,
)
from lowdim._methods.mds.result import StressResult
from lowdim._methods.mds.search import Search
from lowdim._methods.mds.weighted import pose_weighted


def metric_mds(
    X: Data,
    p: int = 2,
    *,
    model: Literal["ratio", "interval"] = "ratio",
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
    """Map rows so as to keep their distances, by least squares.

    Minimises the stress √(Σw(δ − d)² / Σwδ²). Here δ is a distance in the data, d the
    distance on the map, and w the pair's weight.

    Parameters
    ----------
    $X
    $p
    model : "ratio" or "interval", default "ratio"
        "interval" suits dissimilarities with an arbitrary zero. It minimises
        √(Σw(d̂ − d)² / Σwd²), where d̂ = a + b·δ is the least-squares line, and scales
        the map so that Σd² = Σδ².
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
    sammon : Gives small distances more weight.
    nonmetric_mds : Keeps only the order of the distances.
    classical_mds : Has a closed form.

    References
    ----------
    Borg, I. and Groenen, P. J. F. (2005). *Modern Multidimensional Scaling*, 2nd
    edition. Springer. Chapters 8 and 9.

    Examples
    --------
    >>> import lowdim
    >>> fit = lowdim.metric_mds(lowdim.datasets.open_box().data, 2)
    >>> fit.embedding.shape, round(fit.stress, 2)
    ((316, 2), 0.2)
    """
    with running(workers, progress):
        check_choice("model", model, ("ratio", "interval"))
        posed = pose_weighted(
            X, p, weights, metric, prototypes, landmarks, rng, pin, stiffness
        )
        search = Search.of(posed, init, n_init, max_iter, tol)
        if model == "ratio":
            solve = replay_distances if posed.replays else fit_distances
            fit = solve("metric_mds", posed, "uniform", search)
            return stress_result("metric", posed, fit, max_iter)
        regress = replay_disparities if posed.replays else fit_disparities
        fit = regress("metric_mds", posed, Interval, search)
        return stress_result("interval", posed, fit, max_iter)
