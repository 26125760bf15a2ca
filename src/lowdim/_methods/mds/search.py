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
from lowdim._core.types import Floats, Init, Ints
from lowdim._data.options import check_stopping
from lowdim._methods.mds.annealing import Annealing
from lowdim._methods.mds.descent import Descent, Start, starting_map
from lowdim._methods.mds.relocation import relocated
from lowdim._methods.mds.weighted import WeightedProblem

# Enough to tell one start's minimum from another's.
SCREENING_TOL = 1e-4

# A map must be better by this share to count as another minimum, and not as rounding.
MARGIN = 2e-4

# On a tiny table the allowance would pay for hundreds, which find the same minima.
MOST_STARTS = 20
# A start needs this many iterations to show what it is worth.
LEAST_ITER = 6
MAX_RELOCATIONS = 5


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
        problem: WeightedProblem,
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
        """After the first, two starts in three reheat the best map, more or less."""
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
            # The last start makes do with what is left, so that time has no steps.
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
