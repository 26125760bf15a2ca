"""Looking for the lowest of a stress's many local minima.

Every size of table is treated alike. A start is annealed, and descends just far
enough to be scored. More starts follow while the model's allowance of work lasts, so
a small table gets many and a large one none, and each is given up once it cannot win.
The best then has its misplaced rows moved, and is polished to the tolerance.
"""

import dataclasses
from collections.abc import Iterator
from typing import Self

import numpy as np

from lowdim._core.numerics.runs import Run, best_of
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Init, Ints
from lowdim._data.options import check_stopping
from lowdim._kernels.distances import pairwise
from lowdim._kernels.mds import stress
from lowdim._methods.mds.annealing import Annealing
from lowdim._methods.mds.descent import Descent, Start, starting_map
from lowdim._methods.mds.disparities import ShepardCurve
from lowdim._methods.mds.pairs import Pairs
from lowdim._methods.mds.problem import StressProblem

# The tolerance to which each start descends before the starts are compared.
SCREENING_TOL = 1e-4

# A map must be better by this share to count as another minimum, and not as rounding.
MARGIN = 2e-4

# The allowance would pay for hundreds of starts on a tiny table, to no gain.
MOST_STARTS = 20

# No start is begun unless the allowance leaves it this many iterations.
LEAST_ITER = 6


# The most rounds of mirroring misplaced rows.
MAX_RELOCATIONS = 5

# A row is mirrored through the mean place of this many of its nearest.
N_NEIGHBOURS = 8
# A move must lower a row's own stress by this share.
TOL = 1e-4
# After a row is mirrored, the others adapt to it. This weighs that further gain.
RELAXATION = 1.5


@dataclasses.dataclass(frozen=True)
class Search:
    """The options of a search. An array `init` is in the space's order and units."""

    init: Start
    n_init: int | None
    max_iter: int
    tol: float
    rng: np.random.Generator

    @classmethod
    def of(
        cls,
        problem: StressProblem,
        init: Init,
        n_init: int | None,
        max_iter: int,
        tol: float,
    ) -> Self:
        stopping = check_stopping(n_init, max_iter, tol)
        return cls(problem.points.start(init, problem.p), *stopping, problem.rng)

    def among(self, rows: Ints | slice) -> Self:
        """The same search, for a map of only these rows."""
        init = self.init if isinstance(self.init, str) else self.init[rows]
        return dataclasses.replace(self, init=init)

    def minimize(self, descent: Descent, *, complete: bool) -> Run[Floats]:
        """`complete` says that no pair is missing."""
        delta, twins = descent.pairs.delta, descent.twins
        start = starting_map(
            delta, descent.p, self.init, twins, self.rng, complete=complete
        )
        if not isinstance(self.init, str) and self.n_init in (None, 1):
            # A caller's own start goes downhill and nowhere else.
            return descent.absolute(descent.settle(start, self.max_iter, self.tol))
        best = best_of(self._attempts(descent, start), MARGIN)
        return descent.absolute(self._polished(descent, best))

    @property
    def _screening_tol(self) -> float:
        return max(self.tol, SCREENING_TOL)

    def _attempts(self, descent: Descent, start: Floats) -> Iterator[Run[Floats]]:
        """Every third start is random, and the others reheat the best map so far."""
        pairs, p, twins, rng = descent.pairs, descent.p, descent.twins, self.rng
        annealing = Annealing(pairs, descent.typical_weight, rng)
        if isinstance(self.init, str):
            targets = descent.targets(start) if self.init == "auto" else None
            start = annealing.cooled(start, descent.guess(start, targets), targets)
        best = run = descent.settle(start, self.max_iter, self._screening_tol)
        yield run
        left = np.inf if self.n_init else descent.allowance
        for at in range(1, self.n_init or MOST_STARTS):
            left -= annealing.cost + (1 + len(run.history)) * descent.cost
            is_perfect = best.error <= self.tol**2 and not self.n_init
            if is_perfect or left < LEAST_ITER * descent.cost + annealing.cost / 4:
                return
            if run is best:
                targets = descent.targets(best.state)
            start, aims = best.state, targets
            if at % 3 == 0:
                start, aims = starting_map(pairs.delta, p, "random", twins, rng), None
            # The last start is hurried to fit the allowance, so that the time taken
            # grows smoothly with the size of the table.
            heat = 2 ** rng.uniform(-2, 1)
            start = annealing.cooled(start, best.error, aims, heat, left)
            max_iter = int(min(self.max_iter, left / descent.cost))
            goal = best.error * (1 - MARGIN)
            run = descent.settle(start, max_iter, self._screening_tol, goal)
            yield run
            best = run if run.beats(best, MARGIN) else best

    def _polished(self, descent: Descent, best: Run[Floats]) -> Run[Floats]:
        """Move single rows to better minima for as long as that pays, and settle."""
        for _ in range(MAX_RELOCATIONS):
            errors, targets = (
                descent.misfit(best.state).error,
                descent.targets(best.state),
            )
            moved, gain = relocated(
                descent.pairs, descent.twins, best.state, errors, targets, MARGIN
            )
            if gain < MARGIN:
                break
            other = self._continued(descent, best, moved, self._screening_tol)
            if not other.beats(best, MARGIN):
                break
            best = other
        return self._continued(descent, best, best.state, self.tol)

    def _continued(
        self, descent: Descent, so_far: Run[Floats], start: Floats, tol: float
    ) -> Run[Floats]:
        """Settle `start` with the iterations that remain."""
        left = self.max_iter - len(so_far.history)
        if left == 0:
            return so_far._replace(converged=False)
        found = descent.settle(start, left, tol)
        return found._replace(history=so_far.history + found.history)


def relocated(
    pairs: Pairs,
    twins: Ints,
    places: Floats,
    errors: Floats,
    targets: ShepardCurve | None,
    least_gain: float,
) -> tuple[Floats, float]:
    """Mirror the worst rows through their neighbours, where that lowers their stress.

    A row that sticks out of the data's sheet is laid to one side of its neighbours or
    to the other, and no descent carries it across them. Local minima mostly differ by
    a few such rows.

    `errors` has each row's squared misfit, and `targets` turns δ into the distances
    that the map aims for. Also gives the share of the stress that the moves promise.
    If that is under `least_gain`, the moves are not worth a descent.
    """
    m, Y, moved = len(pairs), pairs.by_axis(places), places.copy()
    total = errors.sum() / 2  # The errors count each pair twice.
    if total == 0:
        return moved, 0.0
    worst = np.unique(twins[np.argsort(-errors)[: 16 + m // 25]])

    def try_mirrors(block: slice) -> tuple[Floats, Floats, Floats]:
        rows = worst[block]
        delta = pairs.delta[rows]
        delta[twins[rows, None] == twins] = -1
        weights = None if pairs.weights is None else pairs.weights[rows]
        points = 2 * places[_nearest(delta)].mean(axis=1) - places[rows]
        points = points.astype(Y.dtype)
        own = Pairs(targets(delta) if targets else delta, pairs.weighting, weights)
        stress.place(own.delta, weights, own.weighting, Y, points, TOL)
        before, after = (
            own.sums(places, points=at, exact=False).error
            for at in (places[rows], points)
        )
        return points, before, after

    tried = each(try_mirrors, spans(len(worst), 4 * Y.size))
    points, before, after = map(np.concatenate, zip(*tried, strict=True))
    gains = (before - after) / total
    chosen = after < before * (1 - TOL)
    if gains[chosen].sum() < least_gain:
        # The other rows have adapted to a row's present place, the more so the larger
        # its share of the stress. So a move that looks a little worse may win once they
        # have settled again.
        hopes = gains + RELAXATION * (before / total) ** 2
        hopes[after < before * (1 + 10 * TOL)] = 0
        if hopes.max() >= least_gain:
            gains, chosen = hopes, hopes == hopes.max()
    moved[worst[chosen]] = points[chosen]
    return moved[twins], float(gains[chosen].sum())


def _nearest(delta: Floats) -> Ints:
    shape = len(delta), min(N_NEIGHBOURS, 1 + delta.shape[1] // 8)
    nearest = np.empty(shape, np.intp)
    known = np.where(delta < 0, np.inf, delta)
    pairwise.smallest(known, np.empty(shape, delta.dtype), nearest)
    return nearest
