"""What the descent and its forces know of each other."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from lowdim._runtime.types import Floats

Tasks = Sequence[Callable[[], object]]


class Phase(NamedTuple):
    """A share of the steps, over which the exaggeration moves geometrically.

    `mixture` has the weight of each kind of link.
    """

    share: float
    exaggerations: tuple[float, float]
    momentum: float
    mixture: tuple[float, ...] = (1.0,)


class Step(NamedTuple):
    """One step of a phase, numbered from 0.

    `places` are float32, and padded with zeros to an even number of columns.
    """

    places: Floats
    number: int
    exaggeration: float
    mixture: tuple[float, ...]


class Force(Protocol):
    """One term of the gradient, which is `strength` times `field`.

    `field` is shaped like the places, and `cost` is the nanoseconds of one update.
    """

    field: Floats
    strength: float
    cost: float

    def update(self, step: Step) -> Iterator[Tasks]:
        """Bring the term up to date, in rounds of tasks that may run at once.

        The descent runs the first rounds of all its forces together, and so on. A
        step then wakes the threads twice, however many forces there are.
        """
        ...
