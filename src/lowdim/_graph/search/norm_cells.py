"""The search by cells under a norm: shortlist on bytes, then rank by true distances.

A row stored as 8-bit integers takes a quarter of the memory, and the processor
multiplies four times as many numbers at once. The rounding blurs distances a little, so
a shortlist is longer than the list that is wanted, and each one is checked.
"""

import functools
import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from lowdim._core.records import record
from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Floats, Ints, Precision
from lowdim._data.spaces.keys import Keys, row_keys
from lowdim._graph.search.cells import (
    CellIndex,
    cell_count,
    cut_into_cells,
    reaches,
    visit_all,
)
from lowdim._graph.search.index import without_self
from lowdim._graph.search.points import Grid, Points, points_of
from lowdim._graph.search.shortlists import Centres, Layout, Lists, two_way_links
from lowdim._graph.ties import nearest_of, tie_keys
from lowdim._kernels.distances import pairwise

# A shortlist has so many places to spare, for rows that tie with the k-th.
SPARE = 3
# A shortlist that fails its check is made again, this many times longer.
GROWTH = 4
# Keeping a longer list sorted costs more than measuring all pairs.
LONGEST_LIST = 512

# Rounding two rows to bytes changes their distance by this many steps, as a standard
# deviation, and adds its square for each column to their squared distance.
NOISE = math.sqrt(2 / 12)
# An approximate search may overlook a row that is nearer than the k-th by this share.
OVERLOOKED = 0.005

# A long sum in float32 can be wrong by this share.
SUM_ERROR = 1e-5

# Before looking among its neighbours' neighbours, a row visits at most so many cells.
FIRST_MOST_VISITS = 32
# Neighbours' neighbours add little after so many passes.
MOST_PASSES = 3


class Queries(NamedTuple):
    """Rows whose neighbours are sought. Row i is points[at[i]], to avoid a copy."""

    points: Floats
    at: Ints
    words: Floats
    keys: Keys

    def only(self, some: Ints) -> "Queries":
        return Queries(self.points, self.at[some], self.words[some], self.keys[some])


def norm_cells(
    points: Points, k: int, grid: Grid | None, rng: np.random.Generator
) -> "NormCells":
    """An exact search, on bytes if there is a grid."""
    kind = points.kind if grid is None else points.byte_kind
    encode = np.asarray if grid is None else grid.encode
    count = cell_count(len(points.space), k)
    centres, cell_of = cut_into_cells(points.own, count, rng, kind, encode)
    index = NormCells(
        space=points.space,
        cell_of=cell_of,
        most_visits=len(centres),
        centres=centres,
        origin=None if grid is None else grid.origin,
        zoom=1.0 if grid is None else grid.zoom,
    )
    index._cache["points"] = points
    index._layout.packed()
    return index


@record("norm_cells")
class NormCells(CellIndex):
    """A row's shortlist is `surplus` times as long as the neighbours that it needs.

    Shortlists are made on the bytes of a `Grid`, or on the points themselves if there
    is no `origin`.

    With a `first_reach`, the space's own rows visit only the cells within it, and then
    look among their neighbours' neighbours.
    """

    centres: Annotated[Floats, "c lifted"]
    origin: Annotated[Floats | None, "lifted"]
    zoom: float
    surplus: float = 1.0
    first_reach: float | None = None

    @property
    def cost(self) -> float:
        pairs = len(self.centres) + self.visited * len(self.space)
        n_words = self.centres.shape[1] / (1 if self.origin is None else 4)
        return 1000 + 2 * self.shape[1] + pairs * (0.1 + n_words / 100)

    @property
    def least_block(self) -> int:
        """Many rows share each visit to a cell, but leave work for every thread."""
        return int(np.clip(len(self.space) // 32, 256, 2048))

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        points = self._points.lift(rows)
        everyone = np.arange(points.shape[0])
        queries = Queries(points, everyone, self._encode(points), row_keys(rows))
        return self._completed(*self._find(queries, k), lambda at: rows[at])

    def among_own(
        self, k: int, dtype: Precision = np.float64, stage: str = "neighbours"
    ) -> tuple[Floats, Ints]:
        listed = self._through_neighbours(k, stage)
        if listed is None:
            return super().among_own(k, dtype, stage)
        return self._in_blocks(
            lambda own: self._from_listed(own, k, listed), k, dtype, stage
        )

    def reaches(self, own: Ints, k: int) -> Floats:
        words = self._layout.words[own]
        lists = Lists(self._layout, words, self._length(k))
        return reaches(lists, self._centres.nearby(words, len(self.centres)))

    def passes_check(self, own: Ints, k: int) -> Bools:
        """Whether the first shortlist that each of these rows gets is long enough."""
        queries, layout = self._own_queries(own), self._layout
        lists = self._shortlists(queries, layout, self._length(k))
        return self._ranked(queries, layout, lists.candidates(), k)[2]

    def _with_self(
        self, own: Ints, k: int, listed: Ints | None = None
    ) -> tuple[Floats, Ints]:
        found = self._find(self._own_queries(own), k, listed)
        return self._completed(*found, lambda at: self.space.own_rows(own[at]))

    def _from_listed(self, own: Ints, k: int, listed: Ints) -> tuple[Floats, Ints]:
        return without_self(own, *self._with_self(own, k + 1, listed[own]))

    def _through_neighbours(self, k: int, stage: str) -> Ints | None:
        """Every row's shortlist, if NN-descent reaches the recall that is wanted.

        A row changes only its own list, and reads a snapshot of the others. So the
        threads need no locks, and their number changes nothing.
        """
        sample, layout, reach = self.sample, self._layout, self.first_reach
        if reach is None or sample is None or sample.k != k:
            return None
        degree = n_links(k)
        length = max(self._length(k + 1), degree + 1)
        listed = np.empty((len(self.space), length), np.int32)

        def start(own: Ints) -> tuple[Ints, Lists]:
            lists = Lists(layout, layout.words[own], length)
            visit_all(
                lists, self._centres.nearby(lists.words, FIRST_MOST_VISITS), reach
            )
            listed[own] = lists.candidates()
            return own, lists

        def explore(links: Ints, block: tuple[Ints, Lists]) -> None:
            own, lists = block
            lists.explore(own, links)
            listed[own] = lists.candidates()

        blocks = each(start, self._own_blocks(), stage)
        for _ in range(MOST_PASSES):
            links = two_way_links(listed[:, 1 : degree + 1], layout.order)
            each(functools.partial(explore, links), blocks, stage)
            distances = self._from_listed(sample.rows, k, listed)[0]
            if sample.suffices(sample.recalls(distances)):
                return listed
        return None

    def _find(
        self, queries: Queries, k: int, listed: Ints | None = None, attempt: int = 0
    ) -> tuple[Floats, Ints]:
        """A row for which every attempt fails gets distances of infinity."""
        attempts, shape = self._attempts(k), (len(queries.keys), k)
        if attempt >= len(attempts):
            return np.full(shape, np.inf), np.zeros(shape, np.intp)
        on_points, length = attempts[attempt]
        layout = self._layout_of_points if on_points else self._layout
        if listed is None:
            listed = self._shortlists(queries, layout, length).candidates()
        distances, indices, passed = self._ranked(queries, layout, listed, k)
        if len(failed := np.flatnonzero(~passed)):
            again = self._find(queries.only(failed), k, None, attempt + 1)
            distances[failed], indices[failed] = again
        return distances, indices

    def _attempts(self, k: int) -> list[tuple[bool, int]]:
        """For each attempt, whether it is without bytes, and its lists' length."""
        first, on_points = self._length(k), self.origin is None
        attempts = [(on_points, first), (on_points, GROWTH * first)]
        if self._is_blurred and not self.space.is_sparse:
            attempts.append((True, k + SPARE))
        m = len(self.space)
        return [(on, min(n, m)) for on, n in attempts if n <= LONGEST_LIST]

    def _completed(
        self, distances: Floats, indices: Ints, rows_at: Callable[[Ints], Any]
    ) -> tuple[Floats, Ints]:
        """Measure all pairs for the rows that `_find` gave up, or that overflowed."""
        left = np.flatnonzero(~np.isfinite(distances[:, -1]))
        for some in spans(len(left), self.space.cost, 12):
            found = super().nearest(rows_at(left[some]), distances.shape[1])
            distances[left[some]], indices[left[some]] = found
        return distances, indices

    def _shortlists(self, queries: Queries, layout: Layout, length: int) -> Lists:
        # A list that is longer than those it was tuned for needs more cells.
        to_fill = length * len(self.centres) // len(self.space)
        nearby = self._centres.nearby(queries.words, self.most_visits * (1 + to_fill))
        if layout is self._layout:
            lists = Lists(layout, queries.words, length)
            visit_all(lists, nearby, self.reach)
        else:  # The cells were cut on bytes, so a radius must allow for their rounding.
            lists = Lists(layout, queries.points[queries.at], length)
            nearby.distances[:] /= self.zoom
            visit_all(lists, nearby, self.reach, self._grid.worst_error / self.zoom)
        return lists

    def _ranked(
        self, queries: Queries, layout: Layout, listed: Ints, k: int
    ) -> tuple[Floats, Ints, Bools]:
        """The best k of each shortlist, and whether it reaches beyond them."""
        is_full, listed = listed[:, -1] >= 0, np.maximum(listed, 0)
        lengths = self._points.measure(queries.points, queries.at, listed)
        lengths, indices = nearest_of(self.space, lengths, k, queries.keys, listed)
        words = queries.words if layout is self._layout else queries.points[queries.at]
        kth, last = layout.distances(words, listed.take([k - 1, -1], axis=1)).T
        if layout is self._layout and self._is_blurred:
            passed = self._nearest_unlisted(last) > self.zoom * lengths[:, -1]
        else:  # Only rows that tie with the k-th can be missing.
            passed = (last > kth * (1 + SUM_ERROR)) | (not self.exact)
        passed |= listed.shape[1] == len(self.space)
        return self._points.finished(lengths), indices, passed & is_full

    def _nearest_unlisted(self, radii: Floats) -> Floats:
        """How near a row can truly be, if it is beyond this radius on the bytes.

        Clipping only shortens distances. An exact search allows for the worst rounding,
        and an approximate one for the usual.
        """
        if self.exact:
            return radii * (1 - SUM_ERROR) - self._grid.worst_error
        unbiased = np.sqrt(np.maximum(radii**2 - self.centres.shape[1] * NOISE**2, 0))
        return (1 + OVERLOOKED) * unbiased - NOISE

    @property
    def _grid(self) -> Grid:
        assert self.origin is not None
        return Grid(self.origin, self.zoom)

    @property
    def _is_blurred(self) -> bool:
        return self.origin is not None and self._points.are_rounded

    def _length(self, k: int) -> int:
        return min(math.ceil(self.surplus * k) + SPARE, len(self.space))

    def _encode(self, points: Floats) -> Floats:
        return points if self.origin is None else self._grid.encode(points)

    def _own_queries(self, own: Ints) -> Queries:
        words, keys = self._layout.words[own], self.space.keys[own]
        return Queries(self._points.own, own, words, keys)

    @property
    def _points(self) -> Points:
        return self._cached("points", lambda: points_of(self.space))

    @property
    def _layout(self) -> Layout:
        points = self._points
        kind = points.kind if self.origin is None else points.byte_kind
        return self._cached(
            "layout", lambda: self._lay_out(self._encode(points.own), kind)
        )

    @property
    def _layout_of_points(self) -> Layout:
        if self.origin is None:
            return self._layout
        points = self._points
        return self._cached("fallback", lambda: self._lay_out(points.own, points.kind))

    def _lay_out(self, words: Floats, kind: int) -> Layout:
        return Layout(words, kind, self.cell_of, tie_keys(self.space))

    @property
    def _centres(self) -> Centres:
        def lay_out() -> Centres:
            centres = self.centres.astype(self._points.own.dtype)
            return Centres(self._encode(centres), self._layout.kind)

        return self._cached("centres", lay_out)

    def _is_consistent(self) -> bool:
        points: Points | None = self._points
        if points is None or not self._has_cells(len(self.centres)):
            return False
        width = points.lift(self.space.own_rows(np.arange(1))).shape[1]
        on_bytes = points.kind == pairwise.SQUARES and self.zoom > 0
        on_points = points.are_rounded and not self.space.is_sparse
        return (
            self.centres.shape[1] == width
            and (on_points if self.origin is None else on_bytes)
            and self.surplus >= 1
        )


def n_links(k: int) -> int:
    """How many of a row's nearest a pass follows. It meets up to 4 · n_links² rows."""
    return round(2.5 * math.sqrt(k + 1))
