"""Keeping rows that lack many values from linking rows that are far apart.

Such a row is measured on the few columns that it has, in which it is near rows from all
over the data. So in a graph it is nobody's neighbour. It lies beside its nearest full
row, and takes that one's neighbours for its own.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np

from lowdim._core.records import record
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints, Precision
from lowdim._data.spaces.keys import row_keys, sample_by_key
from lowdim._data.spaces.missing_space import MissingSpace
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.search.index import Index

# A row is partial if it has under 35% as many values as the fullest tenth of the rows.
# The limit rises to 70% if rows between the two are seen to make short cuts, as they do
# between the folds of a sheet.
NEARLY_BLANK, INCOMPLETE = 0.35, 0.7

# A row makes a short cut if its 10 nearest are spread 3 times as widely as those of its
# nearest full row. Under a true metric, twice as widely is usual.
N_NEAREST, SCATTERED = 10, 3

# Fewer full rows than this make no graph of their own.
FEWEST_FULL_ROWS = 24
# Among fewer rows than this, neighbourhoods are too wide to tell a short cut.
FEWEST_WITH_FOLDS = 200


def graph_index(
    space: Space, index_of: Callable[[Space], Index] | None = None
) -> Index:
    """The search that links the rows of a graph. By default it is exact."""
    index_of = index_of or (lambda rows: Index(space=rows))
    if isinstance(space, MissingSpace) and space.hashed:
        known = Table(space.vectors).map(space.known_shares, cost=2 * space.shape[1])
        least = _least_known(space, known)
        full = np.flatnonzero(known >= least)
        if FEWEST_FULL_ROWS <= len(full) < len(space):
            among_full = index_of(space.subset(full))
            return PartialIndex(
                space=space, among_full=among_full, full=full, least_known=least
            )
    return index_of(space)


def _least_known(space: Space, known: Floats) -> float:
    usual = float(np.quantile(known, 0.9, method="lower"))
    fuller = known >= INCOMPLETE * usual
    doubted = np.flatnonzero(~fuller & (known >= NEARLY_BLANK * usual))
    if len(doubted) and fuller.sum() >= FEWEST_WITH_FOLDS:
        others = Index(space=space.subset(np.flatnonzero(fuller)))
        if _make_short_cuts(
            space.own_rows(doubted[sample_by_key(space.keys[doubted])]), others
        ):
            return INCOMPLETE * usual
    return NEARLY_BLANK * usual


def _make_short_cuts(rows: Any, others: Index) -> bool:
    space, nearest = others.space, others.nearest(rows, N_NEAREST)[1]
    radii = others.from_own(nearest[:, 0], N_NEAREST)[0][:, -1]
    return any(
        space.subset(own).distances(space.own_rows(own[:1]), np.float64).max()
        > SCATTERED * radius
        for own, radius in zip(nearest, radii, strict=True)
    )


@record("partial_index")
class PartialIndex(Index):
    """Searches only the `full` rows of the space: those with `least_known` or more."""

    space: Annotated[MissingSpace, "m d"]
    among_full: Annotated[Index, "f d"]
    full: Annotated[Ints, "f < m"]
    least_known: float

    @property
    def exact(self) -> bool:
        return self.among_full.exact

    @property
    def cost(self) -> float:
        return self.among_full.cost

    @property
    def least_block(self) -> int:
        return self.among_full.least_block

    @property
    def core(self) -> tuple[Index, Ints]:
        return self.among_full, self.full

    @functools.cached_property
    def partial(self) -> Ints:
        """The numbers of the other rows, in the order of their keys."""
        rows = np.setdiff1d(np.arange(len(self.space)), self.full)
        return rows[np.argsort(self.space.keys[rows])]

    def detached(self) -> Self:
        return dataclasses.replace(self, among_full=self.among_full.detached())

    def filled(self) -> Index:
        return self.among_full.filled()

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        """One of the space's own partial rows also finds itself."""
        if k >= len(self.full):
            return super().nearest(rows, k)
        distances, indices = self._nearest_full(rows, k)
        keys, own_keys = row_keys(rows), self.space.keys[self.partial]
        at = np.searchsorted(own_keys, keys).clip(max=len(own_keys) - 1)
        own = np.flatnonzero(own_keys[at] == keys)
        distances[own, 1:], indices[own, 1:] = distances[own, :-1], indices[own, :-1]
        distances[own, 0], indices[own, 0] = 0, self.partial[at[own]]
        return distances, indices

    def among_own(
        self, k: int, dtype: Precision = np.float64, stage: str = "neighbours"
    ) -> tuple[Floats, Ints]:
        if k + 1 >= len(self.full):
            return Index(space=self.space).among_own(k, dtype, stage)
        shape = len(self.space), k
        distances, indices = np.empty(shape, dtype), np.empty(shape, np.int32)
        distances[self.full], found = self.among_full.among_own(k, dtype, stage)
        indices[self.full] = self.full[found]

        def search(some: slice) -> None:
            own = self.partial[some]
            distances[own], indices[own] = self.from_own(own, k)

        each(search, spans(len(self.partial), 2 * self.cost, self.least_block), stage)
        return distances, indices

    def _with_self(self, own: Ints, k: int) -> tuple[Floats, Ints]:
        return self.nearest(self.space.own_rows(own), k)

    def _nearest_full(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        distances, found = self.among_full.nearest(rows, k)
        partial = np.flatnonzero(self.space.known_shares(rows) < self.least_known)
        if len(partial):
            onward, beyond = self.among_full.from_own(found[partial, 0], max(k - 1, 1))
            # The distance to the nearest full row omits the missing values, so it is
            # too small. Count it as no less than that row's own distance to its
            # nearest.
            first = np.maximum(distances[partial, :1], onward[:, :1])
            distances[partial] = np.hstack([first, first + onward[:, : k - 1]])
            found[partial, 1:] = beyond[:, : k - 1]
        return distances, self.full[found]

    def _is_consistent(self) -> bool:
        is_some = len(np.unique(self.full)) == len(self.full) < len(self.space)
        return is_some and self.space.hashed
