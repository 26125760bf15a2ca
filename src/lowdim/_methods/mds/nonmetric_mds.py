"""Kruskal's non-metric multidimensional scaling."""

import functools
import math

import numpy as np

from lowdim._core.numerics.runs import Run
from lowdim._core.threads import running
from lowdim._core.types import (
    Data,
    Floats,
    Init,
    Ints,
    Landmarks,
    Precision,
    Progress,
    Seed,
)
from lowdim._data.options import check_choice
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._methods.base.points import Prototypes
from lowdim._methods.mds.descent import Transformed
from lowdim._methods.mds.disparities import TIES, ShepardCurve, Ties, curve_through
from lowdim._methods.mds.fitting import StressResult, fit_disparities, stress_result
from lowdim._methods.mds.pairs import Misfit, Pairs
from lowdim._methods.mds.problem import stress_problem
from lowdim._methods.mds.ranking import Ranking
from lowdim._methods.mds.search import Search

# With fewer pairs than this, pooling them all costs no more than pooling their bins.
LEAST_BINNED = 3000

# A map has collapsed if its stress is under 0.005, and over 3% of its pairs are closer
# than that share of its width.
COLLAPSED, HEAPED_SHARE = 0.005, 0.03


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
        problem = stress_problem(
            X, p, weights, metric, prototypes, landmarks, rng, pin, stiffness
        )
        search = Search.of(problem, init, n_init, max_iter, tol)

        ordinal = functools.partial(Ordinal, ties=ties)
        fit = fit_disparities("nonmetric_mds", problem, ordinal, search, ranks=True)
        return stress_result("kruskal", problem, fit, search, power=0.5, ties=ties)


class Ordinal(Transformed):
    """Kruskal's stress, against the monotone regression d̂ of d on δ."""

    # Its minima differ more than a metric stress's, and annealing cannot see them.
    allowance = 70e6

    def __init__(
        self, exact: Pairs, twins: Ints, p: int, precision: Precision, ties: Ties
    ) -> None:
        super().__init__(exact, twins, p, precision)
        self.ranking = Ranking(exact, ties)

    @property
    def cost(self) -> float:
        return 50_000 + 10 * self.ranking.n_pairs

    def absolute(self, run: Run[Floats]) -> Run[Floats]:
        return run

    def pairs_needed(self, n: int) -> int:
        """Two for each coordinate, which is Kruskal's rule of more than 4p rows."""
        return 2 * n * self.p

    def objective(self, point: Floats, binned: bool = False) -> tuple[float, Floats]:
        Y = point.reshape(self.p, -1).T.copy()
        value, gradient = self.ranking.evaluate(Y, binned=binned)
        return value, gradient.T.ravel()

    def settle(
        self, start: Floats, max_iter: int, tol: float, goal: float = np.inf
    ) -> Run[Floats]:
        history: list[float] = []
        if self.ranking.n_pairs >= LEAST_BINNED and max_iter > 1:
            binned = functools.partial(self.objective, binned=True)
            start, history, _ = self.descend(binned, start, max_iter // 2, tol)
        found = super().settle(start, max_iter - len(history), tol, goal)
        return found._replace(history=history + found.history)

    def degeneracy(self, places: Floats, misfit: Misfit) -> str | None:
        return super().degeneracy(places, misfit) or (
            "The solution collapsed: the stress is near 0 only because whole groups "
            "of rows lie on one spot each. That happens when all dissimilarities "
            "between groups exceed all those within them. Map each group by itself, "
            "leave out far outliers, or use metric_mds."
            if self._collapsed(places, misfit)
            else None
        )

    def _collapsed(self, places: Floats, misfit: Misfit) -> bool:
        """Whether a map of true size owes a stress near 0 to heaping rows together."""
        if misfit.relative_error() > COLLAPSED**2:
            return False
        delta = self.pairs.delta[:64]
        d = np.linalg.norm(places[:64, None] - places, axis=2)[delta > 0]
        heaped = d < np.minimum(COLLAPSED * d.max(initial=0), delta[delta > 0] / 5)
        return bool(heaped.sum() > HEAPED_SHARE * len(d))

    def misfit(self, places: Floats) -> Misfit:
        return self.ranking.misfit(places)

    def targets(self, places: Floats) -> ShepardCurve:
        """A short curve through the monotone fit, closer to it the less it scatters."""
        delta, fitted, left = self.ranking.shepard_points(places)
        tolerance = max(0.05 * left**0.5 * np.median(fitted), 1e-6 * fitted[-1])
        return curve_through(delta, fitted, tolerance).scaled(1 / (1 - left))
