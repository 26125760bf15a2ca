"""What the descent and its forces know of each other."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lowdim._core.types import Floats

Tasks = Sequence[Callable[[], object]]

# Without exaggeration the map is large, and forces between far points change so slowly
# that one sum serves several steps. On a compact map that would make the points swing.
STEPS_A_FAR_FORCE = 4


class Step(NamedTuple):
    """A step of the descent, numbered from 0 in each phase.

    `places` are laid out as by `zero_field`.
    """

    places: Floats
    number: int
    exaggeration: float

    @property
    def renews_far_forces(self) -> bool:
        return self.exaggeration > 1 or self.number % STEPS_A_FAR_FORCE == 0


class Force(Protocol):
    """One term of the gradient, which is `strength` times `field`.

    `cost` is the nanoseconds of an update, as far as threads can share it.
    """

    field: Floats
    strength: float
    cost: float

    def update(self, step: Step) -> Iterator[Tasks]:
        """Bring the term up to date, in rounds of tasks that may run at once.

        The descent runs the first rounds of all its forces together, and so on. A
        step then wakes the threads at most twice, however many forces there are.
        """
        ...


def zero_field(n: int, p: int) -> Floats:
    """A float32 vector for each point, padded to the kernels' even width."""
    return np.zeros((n, p + p % 2), np.float32)


def as_field(places: Floats) -> Floats:
    field = zero_field(*places.shape)
    field[:, : places.shape[1]] = places
    return field
