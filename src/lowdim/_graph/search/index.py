"""A space that is prepared for searching, in a form that a model can keep."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

import numpy as np

from lowdim._core.records import Record, record
from lowdim._core.threads import each
from lowdim._core.types import Data, Floats, Ints, Precision
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.search.exact import ExactSearch, exact_search, suits_tree
from lowdim._graph.search.halves import nearest_by_halves, suits_halves

# A k-d tree's time for one row barely depends on how many there are.
TREE_NANOSECONDS = 3000


@record("index")
class Index(Record):
    """Finds the nearest of a space's rows. This one is exact, and subclasses quicker.

    Distances are multiples of the space's unit. A row's neighbours never depend on
    the other rows of its block.
    """

    space: Annotated[Space, "m d"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.shape

    @property
    def exact(self) -> bool:
        return True

    @property
    def cost(self) -> float:
        return TREE_NANOSECONDS if suits_tree(self.space) else self.space.cost

    @property
    def least_block(self) -> int:
        return self.space.least_block

    @property
    def core(self) -> "tuple[Index, Ints]":
        """An index of the rows that can be neighbours, and their numbers."""
        return self, np.arange(len(self.space))

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        """Check new rows by the same rules as the space's own."""
        return self.space.read(X, columns)

    def detached(self) -> Self:
        """What a result may keep: nothing N×N."""
        if self.space.has_formula:
            return self
        return dataclasses.replace(self, space=self.space.detached())

    def filled(self) -> "Index":
        """Of the same rows, with their missing values filled in."""
        return dataclasses.replace(self, space=self.space.filled())

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        """Each new row's k nearest: their distances, ascending, and their numbers."""
        return self._search.nearest(rows, k)

    def among_own(
        self, k: int, dtype: Precision = np.float64, stage: str = "neighbours"
    ) -> tuple[Floats, Ints]:
        """From each of the space's rows to the k nearest others, on all workers."""
        space = self.space
        if type(self) is Index and suits_halves(space, k):
            lengths, others = nearest_by_halves(space, k, stage)
            return lengths.astype(dtype, copy=False), others
        self.from_own(np.arange(1), k)  # Fills the caches on all workers.
        return self._in_blocks(lambda own: self.from_own(own, k), k, dtype, stage)

    def recall_of(self, distances: Floats) -> float:
        """The share of the true nearest in lists that `among_own` gave."""
        return 1.0

    def from_own(self, own: Ints, k: int) -> tuple[Floats, Ints]:
        """From some of the space's rows to the k nearest others."""
        return without_self(own, *self._with_self(own, k + 1))

    def _with_self(self, own: Ints, k: int) -> tuple[Floats, Ints]:
        return self._search.from_own(own, k)

    def _in_blocks(
        self,
        search: Callable[[Ints], tuple[Floats, Ints]],
        k: int,
        dtype: Precision,
        stage: str,
    ) -> tuple[Floats, Ints]:
        """Gather the lists that `search` gives to each block of the space's rows."""
        shape = len(self.space), k
        distances, indices = np.empty(shape, dtype), np.empty(shape, np.int32)

        def fill(own: Ints) -> None:
            distances[own], indices[own] = search(own)

        each(fill, self._own_blocks(), stage)
        return distances, indices

    def _own_blocks(self) -> Sequence[Ints]:
        return self._search.own_blocks()

    @functools.cached_property
    def _search(self) -> ExactSearch:
        return exact_search(self.space)


def without_self(own: Ints, distances: Floats, indices: Ints) -> tuple[Floats, Ints]:
    """Drop each row from its own list, or the last where ties crowded it out."""
    others = indices != own[:, None]
    others[:, -1] &= ~others.all(axis=1)
    shape = len(own), indices.shape[1] - 1
    return distances[others].reshape(shape), indices[others].reshape(shape)
