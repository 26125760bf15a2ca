"""A search that measures a row only against the cells around it.

The space is cut into the Voronoi cells of 2√m centres or more. A row first visits its
nearest two, which gives it a radius r: the distance to its k-th nearest so far. It
then visits each cell whose centre is at most `reach` · r farther than the nearest.
So a row in a dense cluster visits few cells, and one in a void many. By the triangle
inequality, a reach of 2 misses nothing.

The rows that visit a cell are measured against all its members at once, which is a
matrix product and not a chase through a graph.
"""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Annotated, Any, Protocol, Self

import numpy as np

from lowdim._core.numerics.lists import order_by_label
from lowdim._core.numerics.norms import smallest
from lowdim._core.records import record
from lowdim._core.threads import each
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import row_keys
from lowdim._data.spaces.space import Space
from lowdim._graph.search.index import Index
from lowdim._graph.ties import nearest_of

# One cell alone gives a row at its border too wide a radius.
FIRST_VISITS = 2
# A little over 2, for rounding.
FULL_REACH = 2.001

# A cell holds about twice a list and this many more, or else it is seldom filled by
# the first visits.
SPARE_MEMBERS = 32

# Enough rows to share their visits, and few enough for their lists to stay in cache.
BLOCK_ROWS = 384


class Shortlists(Protocol):
    """The best candidates so far for each row of a block."""

    def visit(self, visitors: Ints, cells: Ints) -> None:
        """Measure row visitors[a] against cells[a]. The cells are in order."""

    def radii(self) -> Floats:
        """The distance to each list's worst, or infinity until it is full."""


@record()
class CellIndex(Index):
    """`visited` is about the share of all rows against which one is measured."""

    cell_of: Annotated[Ints, "m"]
    reach: float = FULL_REACH
    visited: float = 1.0

    @property
    def exact(self) -> bool:
        return False

    @property
    def least_block(self) -> int:
        return BLOCK_ROWS

    def tuned(self, **changes: Any) -> Self:
        """With another effort, and the same caches."""
        index = dataclasses.replace(self, **changes)
        vars(index).update(_cache=self._cache, _members=self._members)
        return index

    def reaches(self, own: Ints, k: int) -> Floats:
        """For these rows and each cell, the least reach at which the row visits it."""
        raise NotImplementedError

    def _own_blocks(self) -> Sequence[Ints]:
        order = np.concatenate(self._members)
        return np.array_split(order, math.ceil(len(order) / BLOCK_ROWS))

    @functools.cached_property
    def _members(self) -> list[Ints]:
        order = order_by_label(self.cell_of)
        return np.split(order, np.cumsum(np.bincount(self.cell_of))[:-1])

    @functools.cached_property
    def _cache(self) -> dict[str, Any]:
        return {}

    def _has_cells(self, count: int) -> bool:
        cells = np.unique(self.cell_of)
        return self.reach > 0 and np.array_equal(cells, np.arange(count))


def cell_count(m: int, k: int) -> int:
    return max(1, min(round(2 * math.sqrt(m)), m // (2 * k + SPARE_MEMBERS)))


def visit_all(
    lists: Shortlists, to_centres: Floats, cells: Ints, reach: float
) -> tuple[Floats, Floats]:
    """Return each row's least distance to one of these centres, and its limit."""
    least = _visit_nearest(lists, to_centres, cells)
    limits = least + reach * lists.radii()
    visit_within(lists, np.arange(len(least)), to_centres, cells, limits)
    return least, limits


def visit_within(
    lists: Shortlists, rows: Ints, to_centres: Floats, cells: Ints, limits: Floats
) -> None:
    within = np.flatnonzero(to_centres <= limits[:, None])
    visitors, visited = np.divmod(within, len(cells))
    _visit_in_order(lists, rows[visitors], cells[visited])


def _visit_nearest(lists: Shortlists, to_centres: Floats, cells: Ints) -> Floats:
    """Return each row's least distance to a centre, and set the visited ones to NaN."""
    least, nearest = smallest(to_centres, min(FIRST_VISITS, len(cells)))
    visitors = np.arange(len(to_centres)).repeat(nearest.shape[1])
    _visit_in_order(lists, visitors, cells[nearest.ravel()])
    to_centres[visitors, nearest.ravel()] = np.nan
    return least[:, 0]


def reaches(lists: Shortlists, to_centres: Floats) -> Floats:
    least = _visit_nearest(lists, to_centres, np.arange(to_centres.shape[1]))[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(
            (to_centres - least) / lists.radii()[:, None], posinf=np.inf
        )


def _visit_in_order(lists: Shortlists, visitors: Ints, cells: Ints) -> None:
    order = order_by_label(cells)
    lists.visit(visitors[order], cells[order])


def metric_cells(space: Space, k: int, rng: np.random.Generator) -> "MetricCells":
    """Cells around random rows. They are large, since each visit is a Python call."""
    count = max(1, cell_count(len(space), k) // 2)
    leaders = np.sort(rng.choice(len(space), count, replace=False))
    centres = space.subset(leaders)

    def nearest_centre(own: Ints) -> Ints:
        distances = centres.distances(space.own_rows(own), np.float64)
        return nearest_of(centres, distances, 1, space.keys[own])[1][:, 0]

    blocks = np.array_split(np.arange(len(space)), math.ceil(len(space) / BLOCK_ROWS))
    labels = np.concatenate(each(nearest_centre, blocks, "forming cells"))
    used, cell_of = np.unique(labels, return_inverse=True)
    return MetricCells(space=space, cell_of=cell_of, leaders=leaders[used])


@record("metric_cells")
class MetricCells(CellIndex):
    """Under any metric, from its distances alone. The centres are rows of the space."""

    leaders: Annotated[Ints, "c < m"]

    @property
    def cost(self) -> float:
        return self.visited * self.space.cost

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        lists, to_centres = self._start(rows, k)
        visit_all(lists, to_centres, np.arange(len(self.leaders)), self.reach)
        return lists.distances, lists.indices

    def reaches(self, own: Ints, k: int) -> Floats:
        return reaches(*self._start(self.space.own_rows(own), k))

    def _start(self, rows: Any, k: int) -> tuple["_Merged", Floats]:
        """Empty lists, and the rows' distances to the centres."""
        to_centres = self._centres.distances(rows, np.float64)
        if not self.space.skips_missing:
            return _Merged(self, rows, k), to_centres
        # A neighbour that lacks a cell may lie anywhere along that column, whatever
        # the row's radius. So each row visits as many cells, its `reach` nearest.
        ranks = np.empty_like(to_centres)
        np.put_along_axis(
            ranks, to_centres.argsort(axis=1), np.arange(to_centres.shape[1]), axis=1
        )
        return _ByRank(self, rows, k), ranks

    def _with_self(self, own: Ints, k: int) -> tuple[Floats, Ints]:
        return self.nearest(self.space.own_rows(own), k)

    @functools.cached_property
    def _centres(self) -> Space:
        return self.space.subset(self.leaders)

    @property
    def _cells(self) -> list[Space]:
        if "cells" not in self._cache:
            self._cache["cells"] = [self.space.subset(own) for own in self._members]
        return self._cache["cells"]

    def _is_consistent(self) -> bool:
        return self._has_cells(len(self.leaders))


class _Merged:
    """Shortlists as sorted arrays, into which each visit is merged."""

    def __init__(self, index: MetricCells, rows: Any, k: int) -> None:
        self.index, self.rows, self.keys = index, rows, row_keys(rows)
        self.distances = np.full((rows.shape[0], k), np.inf)
        self.indices: Ints = np.zeros(self.distances.shape, np.int32)

    def visit(self, visitors: Ints, cells: Ints) -> None:
        index, k = self.index, self.indices.shape[1]
        visited, firsts = np.unique(cells, return_index=True)
        for cell, some in zip(visited, np.split(visitors, firsts)[1:], strict=True):
            found = index._cells[cell].distances(self.rows[some], np.float64)
            numbers = np.empty((len(some), k + found.shape[1]), np.int32)
            numbers[:, :k], numbers[:, k:] = self.indices[some], index._members[cell]
            self.distances[some], self.indices[some] = nearest_of(
                index.space,
                np.hstack([self.distances[some], found]),
                k,
                self.keys[some],
                numbers,
            )

    def radii(self) -> Floats:
        return self.distances[:, -1]


class _ByRank(_Merged):
    def radii(self) -> Floats:
        return np.where(np.isinf(self.distances[:, -1]), np.inf, 1)
