"""Stress against a fitted function d̂ of δ: a straight line, or any monotone one.

Each evaluation fits d̂ to the map afresh. Since that fit is optimal, the gradient
may treat it as fixed.
"""

import numpy as np

from lowdim._core.types import Floats, Ints
from lowdim._solvers.lbfgs import Objective
from lowdim._solvers.monotone import Ties
from lowdim._solvers.pairs import Misfit, Pairs
from lowdim._solvers.ranking import Ranking
from lowdim._solvers.shepard import Line, line_through, straight_line
from lowdim._solvers.stress import Descent, Solution

# With fewer pairs than this, pooling them all costs no more than the call around it.
LEAST_BINNED = 3000

COLLAPSED = 0.005
HEAPED_SHARE = 0.03


def true_size(pairs: Pairs, places: Floats) -> float:
    """The factor on a map that makes Σd² = Σδ² over the known pairs."""
    sums = Pairs(pairs.delta).sums(places)
    return float(np.sqrt(sums.delta_squared.sum() / sums.d_squared.sum()))


class Interval(Descent):
    def objective(self, p: int) -> Objective:
        """Holding Σwd̂² at Σwδ² stops the map from shrinking, and has equal minima."""
        against = self.against_line(p)

        def evaluate(point: Floats) -> tuple[float, Floats]:
            sums = self.pairs.sums(point.reshape(p, -1).T, exact=False)
            intercept, slope, explained = sums.apart(self.pairs.weights).regression()
            size = np.sqrt(2 * self.total / explained)
            return against(point, size * intercept, size * slope)

        return evaluate

    def misfit(self, places: Floats) -> Misfit:
        return self.pairs.sums(places).apart(self.pairs.weights).affine_misfit()

    def targets(self, places: Floats) -> Line:
        sums = self.pairs.sums(places, exact=False).apart(self.pairs.weights)
        return straight_line(*sums.regression()[:2])


class Ordinal(Descent):
    """`pairs` serve the metric starts, so only `ranked` need be float64."""

    def __init__(self, pairs: Pairs, twins: Ints, ranked: Pairs, ties: Ties) -> None:
        super().__init__(pairs, twins)
        self.ranking = Ranking(ranked, ties)

    def objective(self, p: int, *, binned: bool = False) -> Objective:
        def evaluate(point: Floats) -> tuple[float, Floats]:
            Y = point.reshape(p, -1).T.copy()
            value, gradient = self.ranking.evaluate(Y, binned=binned)
            return value, gradient.T.ravel()

        return evaluate

    def settle(self, start: Floats, max_iter: int, tol: float) -> Solution:
        p, history = start.shape[1], list[float]()
        if self.ranking.n_pairs >= LEAST_BINNED and max_iter > 1:
            binned = self.objective(p, binned=True)
            start, history, _ = self.descend(binned, start, max_iter // 2, tol)
        found = self.descend(self.objective(p), start, max_iter - len(history), tol)
        return found._replace(history=history + found.history)

    def collapsed(self, places: Floats, misfit: Misfit) -> bool:
        """Whether a map of true size owes a stress near 0 to heaping rows together."""
        if misfit.relative_error() > COLLAPSED**2:
            return False
        delta = self.pairs.delta[:64]
        d = np.linalg.norm(places[:64, None] - places, axis=2)[delta > 0]
        heaped = d < np.minimum(COLLAPSED * d.max(initial=0), delta[delta > 0] / 5)
        return bool(heaped.sum() > HEAPED_SHARE * len(d))

    def misfit(self, places: Floats) -> Misfit:
        return self.ranking.misfit(places)

    def targets(self, places: Floats) -> Line:
        """Only as true to the monotone fit as the scatter around it warrants."""
        delta, fitted, scatter = self.ranking.shepard_line(places)
        return line_through(delta, fitted, max(0.05 * scatter, 1e-6 * fitted[-1]))
