"""Looking for the lowest of a stress's many local minima."""

import dataclasses

import numpy as np

from lowdim._core.threads import tick
from lowdim._core.types import Floats
from lowdim._solvers.stress import Descent, Solution, starting_map


@dataclasses.dataclass(frozen=True)
class Search:
    rng: np.random.Generator
    n_init: int | None
    max_iter: int
    tol: float

    def run(self, descent: Descent, start: Floats, *, keep_shape: bool) -> Solution:
        """Descend from `start`, and then from random maps."""
        m, p = start.shape
        n_init = self.n_init or (
            1 if keep_shape else int(np.clip(400_000 // m**2, 1, 20))
        )
        start = start if keep_shape else descent.shaped(start, self.rng)
        best = descent.settle(start, self.max_iter, self.tol)
        for at in range(1, n_init):
            tick("restarts", at, n_init)
            start = starting_map(
                descent.pairs.delta, p, "random", descent.twins, self.rng
            )
            other = descent.settle(
                descent.shaped(start, self.rng), self.max_iter, self.tol
            )
            # Among near equals the first wins, not rounding.
            if other.history[-1] < best.history[-1] * (1 - 1e-4) - 1e-12:
                best = other
        return best
