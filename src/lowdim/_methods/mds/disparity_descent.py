"""Stress against a fitted function d̂ of δ: a straight line, or any monotone one.

Each evaluation fits d̂ to the map afresh. Since that fit is optimal, the gradient
may treat it as fixed.

The stress S² divides by Σwd², which pushes the map outwards. So a row at rest aims
for d̂ / (1 − S²), and one that aimed for d̂ itself would drift towards the centre.
"""

import functools

import numpy as np

from lowdim._core.numerics.runs import Run
from lowdim._core.threads import spans
from lowdim._core.types import Floats, Ints, Precision
from lowdim._methods.mds.descent import Descent
from lowdim._methods.mds.monotone import Ties
from lowdim._methods.mds.pairs import Misfit, Pairs, Sums
from lowdim._methods.mds.ranking import Ranking
from lowdim._methods.mds.shepard import ShepardCurve, curve_through, straight_line

# With fewer pairs than this, pooling them all costs no more than the call around it.
LEAST_BINNED = 3000

# A map has collapsed if its stress is under this, while a share of its pairs lie within
# as small a part of its width.
COLLAPSED = 0.005
HEAPED_SHARE = 0.03


def true_size(pairs: Pairs, places: Floats) -> float:
    """The factor on a map that makes Σwd² = Σwδ²."""
    sums = pairs.sums(places)
    return float(np.sqrt(sums.delta_squared.sum() / sums.d_squared.sum()))


class Transformed(Descent):
    """`exact` pairs are in float64, and `precision` is the one to descend in."""

    is_scale_free = True

    def __init__(self, exact: Pairs, twins: Ints, p: int, precision: Precision) -> None:
        super().__init__(exact.among_first(len(exact), precision), twins, p)

    def targets(self, places: Floats) -> ShepardCurve:
        raise NotImplementedError

    def degeneracy(self, places: Floats, misfit: Misfit) -> str | None:
        """Why a low stress would say nothing of a map of true size, if that is so."""
        firsts = np.flatnonzero(self.twins == np.arange(len(self.twins)))
        n, needed = len(firsts), self.pairs_needed(len(firsts))
        known = 0
        for block in spans(n, 4 * n):  # Nearly always, the first block has enough.
            known += int(np.sum(self.pairs.delta[firsts[block]][:, firsts] > 0))
            if known >= 2 * needed:
                return None
        return (
            f"There are too few rows for the stress to mean anything: {n} distinct "
            f"rows have {known // 2} known pairs, and it takes {needed} to pin down "
            f"a map of p={self.p} dimensions. Even noise fits well. Lower p, add "
            "rows, or use metric_mds with model='ratio'."
        )

    def pairs_needed(self, n: int) -> int:
        raise NotImplementedError


class Interval(Transformed):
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


class Ordinal(Transformed):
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
        """Only as true to the monotone fit as the scatter around it warrants."""
        delta, fitted, left = self.ranking.shepard_points(places)
        tolerance = max(0.05 * left**0.5 * np.median(fitted), 1e-6 * fitted[-1])
        return curve_through(delta, fitted, tolerance).scaled(1 / (1 - left))
