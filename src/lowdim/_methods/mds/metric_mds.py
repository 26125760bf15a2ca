"""Metric multidimensional scaling."""

import math
from typing import Literal

import numpy as np

from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Init, Landmarks, Progress, Seed
from lowdim._data.options import check_choice
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._methods.base.points import Prototypes
from lowdim._methods.mds.descent import Transformed
from lowdim._methods.mds.disparities import ShepardCurve, straight_line
from lowdim._methods.mds.fitting import (
    StressResult,
    fit_disparities,
    fit_distances,
    stress_result,
)
from lowdim._methods.mds.pairs import Misfit, Sums
from lowdim._methods.mds.problem import stress_problem
from lowdim._methods.mds.search import Search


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
        problem = stress_problem(
            X, p, weights, metric, prototypes, landmarks, rng, pin, stiffness
        )
        search = Search.of(problem, init, n_init, max_iter, tol)

        if model == "ratio":  # Least squares, with all pairs weighed alike.
            fit = fit_distances("metric_mds", problem, search, exponent=0)
            return stress_result("metric", problem, fit, search, power=0.5)
        fit = fit_disparities("metric_mds", problem, Interval, search, ranks=False)
        return stress_result("interval", problem, fit, search, power=0.5)


class Interval(Transformed):
    """The stress against the least-squares line d̂ = a + b·δ."""

    allowance = 40e6

    @property
    def cost(self) -> float:
        return 4 * super().cost

    def pairs_needed(self, n: int) -> int:
        """More than the map's shape and the intercept have degrees of freedom."""
        p = min(self.p, n - 1)
        return n * p - p * (p + 1) // 2 + 2

    def objective(self, point: Floats) -> tuple[float, Floats]:
        """Holding Σwd̂² at Σwδ² stops the map from shrinking, and has equal minima."""
        intercept, slope, explained = self._sums(
            point.reshape(self.p, -1).T
        ).regression()
        size = np.sqrt(2 * self.total / explained)
        return self.against_line(point, size * intercept, size * slope)

    def free_objective(self, point: Floats) -> tuple[float, Floats]:
        intercept, slope, _ = self._sums(point.reshape(self.p, -1).T).regression()
        error, of_error = self.against_line(point, intercept, slope)
        total, of_total = self.against_line(point, 0, 0)
        share = self.total / self.yardstick / total
        return share * error, share * (of_error - error / total * of_total)

    def misfit(self, places: Floats) -> Misfit:
        return self.pairs.sums(places).apart(self.pairs.weights).affine_misfit()

    def targets(self, places: Floats) -> ShepardCurve:
        sums = self._sums(places)
        intercept, slope, explained = sums.regression()
        return straight_line(intercept, slope).scaled(sums.d_squared.sum() / explained)

    def _sums(self, places: Floats) -> Sums:
        return self.pairs.sums(places, exact=False).apart(self.pairs.weights)
