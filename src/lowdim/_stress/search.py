"""Looking for the lowest of a stress's many local minima."""

import dataclasses

import numpy as np

from lowdim._core.threads import tick
from lowdim._core.types import Floats
from lowdim._numerics.runs import Run
from lowdim._stress.descent import Descent, Start, starting_map
from lowdim._stress.pairs import Misfit
from lowdim._stress.relocation import relocated

# Enough to tell one start's minimum from another's. Only the best is settled further.
SCREENING_TOL = 1e-4

# A map must be better by this share to count as another minimum, and not as rounding.
MARGIN = 2e-4

MAX_RELOCATIONS = 5


@dataclasses.dataclass(frozen=True)
class Search:
    rng: np.random.Generator
    n_init: int | None
    max_iter: int
    tol: float

    def run(
        self, descent: Descent, init: Start, *, complete: bool
    ) -> tuple[Run[Floats], Misfit]:
        """Descend from `init`, and then from random maps.

        A caller's own start goes downhill and nowhere else.
        """
        delta, keep_shape = descent.pairs.delta, not isinstance(init, str)
        n_init = self.n_init or (1 if keep_shape else default_starts(len(delta)))
        tol = self.tol if n_init == 1 else max(self.tol, SCREENING_TOL)

        def attempt(init: Start) -> Run[Floats]:
            start = starting_map(
                delta, descent.p, init, descent.twins, self.rng, complete=complete
            )
            if isinstance(init, str):
                start = descent.shaped(start, self.rng)
            return descent.settle(start, self.max_iter, tol)

        best = attempt(init)
        for at in range(1, n_init):
            tick("restarts", at, n_init)
            other = attempt("random")
            best = other if other.beats(best, MARGIN) else best
        if tol > self.tol:
            best = self._continued(descent, best, best.state)
        if keep_shape and n_init == 1:
            return best, descent.misfit(best.state)
        return self._improved(descent, best)

    def _improved(
        self, descent: Descent, best: Run[Floats]
    ) -> tuple[Run[Floats], Misfit]:
        """Move single rows to better minima, for as long as that pays."""
        misfit = descent.misfit(best.state)
        for _ in range(MAX_RELOCATIONS):
            targets = descent.targets(best.state)
            moved, gain = relocated(
                descent.pairs, descent.twins, best.state, misfit.error, targets
            )
            if gain < MARGIN:
                break
            other = self._continued(descent, best, moved)
            if not other.beats(best, MARGIN):
                break
            best, misfit = other, descent.misfit(other.state)
        return best, misfit

    def _continued(
        self, descent: Descent, so_far: Run[Floats], start: Floats
    ) -> Run[Floats]:
        """Settle `start` with the iterations that remain."""
        left = self.max_iter - len(so_far.history)
        if left == 0:
            return so_far._replace(converged=False)
        found = descent.settle(start, left, self.tol)
        return found._replace(history=so_far.history + found.history)


def default_starts(m: int) -> int:
    return min(max(400_000 // m**2, 1), 20)
