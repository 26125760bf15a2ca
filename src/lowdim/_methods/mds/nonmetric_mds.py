"""Kruskal's non-metric multidimensional scaling."""

import functools
import math

from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Landmarks, Progress, Seed
from lowdim._data.options import check_choice
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._methods.base.points import Prototypes
from lowdim._methods.mds.disparity_descent import Ordinal
from lowdim._methods.mds.fitting import (
    fit_disparities,
    replay_disparities,
    stress_result,
)
from lowdim._methods.mds.monotone import TIES, Ties
from lowdim._methods.mds.result import StressResult
from lowdim._methods.mds.search import Search
from lowdim._methods.mds.weighted import pose_weighted


def nonmetric_mds(
    X: Data,
    p: int = 2,
    *,
    ties: Ties = "primary",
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
    """Map rows so as to keep the order of their dissimilarities (NMDS).

    Minimises Kruskal's stress-1, √(Σw(d̂ − d)² / Σwd²). Here d is a distance on the
    map, w the pair's weight, and d̂ the least-squares fit to d that never falls as the
    dissimilarity δ rises. The map is scaled so that Σd² = Σδ².

    Parameters
    ----------
    $X
    $p
    ties : "primary" or "secondary", default "primary"
        Under "primary" (weak) ties, pairs of equal δ may lie at different distances
        at no cost. "secondary" (strong) ties ask for one distance. Two δ count as
        equal if they agree to 12 digits.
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

    Warns
    -----
    DataWarning
        If the solution collapses, heaping groups of rows on one spot each. If there
        are no more than 4p distinct rows, or as few known pairs: then noise fits too.

    See Also
    --------
    metric_mds : Keeps the distances themselves.
    feature_scores : Puts the species on a map of sites.

    References
    ----------
    Kruskal, J. B. (1964). Multidimensional scaling by optimizing goodness of fit to a
    nonmetric hypothesis. *Psychometrika* 29(1), 1-27.

    Examples
    --------
    Only the order matters, so cubed distances still give the plane back:

    >>> import numpy as np
    >>> import lowdim
    >>> points = np.random.default_rng(0).random((20, 2))
    >>> fit = lowdim.nonmetric_mds(lowdim.distances(points) ** 3, metric="precomputed")
    >>> fit.stress < 1e-4
    True
    """
    with running(workers, progress):
        check_choice("ties", ties, TIES)
        posed = pose_weighted(
            X, p, weights, metric, prototypes, landmarks, rng, pin, stiffness
        )
        search = Search.of(posed, init, n_init, max_iter, tol)
        # The disparities are the monotone regression of d on δ.
        ordinal = functools.partial(Ordinal, ties=ties)
        if posed.replays:
            fit = replay_disparities("nonmetric_mds", posed, ordinal, search)
        else:
            fit = fit_disparities("nonmetric_mds", posed, ordinal, search)
        return stress_result("kruskal", posed, fit, max_iter, ties)
