"""What an iteration ends with, and the best of several from different starts."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.threads import tick

State = TypeVar("State")


class Run(NamedTuple, Generic[State]):
    """The last state, the error after each iteration, and whether `tol` was met."""

    state: State
    history: list[float]
    converged: bool

    @property
    def error(self) -> float:
        return self.history[-1]

    def beats(self, other: "Run[State]", margin: float = 0.0) -> bool:
        """Whether the error is lower by a share `margin`, which is for relative errors.

        With a margin, rounding cannot decide between two runs to one minimum.
        """
        return self.error < other.error * (1 - margin) - (
            10 * ROUNDING if margin else 0
        )


def best_of(runs: Iterable[Run[State]], margin: float = 0.0) -> Run[State]:
    """The first run that no later one beats. Only two are held at a time."""
    others = iter(runs)
    best = next(others)
    for done, run in enumerate(others, 1):
        tick("restarts", done)
        if run.beats(best, margin):
            best = run
    return best
