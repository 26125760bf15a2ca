"""Cells of rows, and the shortlists that the kernel fills from them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lowdim._core.alignment import aligned_zeros
from lowdim._core.numerics.lists import order_by_label
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import Keys
from lowdim._graph.ties import NO_KEYS
from lowdim._kernels.distances import pairwise
from lowdim._kernels.search import shortlists

# A list has room for whole vectors of the widest instruction set.
LIST_STEP = 16

# Beyond this many nearest centres, sorting them all is quicker than keeping a list.
MOST_LISTED_CENTRES = 256


class Layout:
    """Rows of words by cell, in the panels that the kernel scores as its `kind`.

    Early members win ties, so a cell lists them in the order of their `keys`. A cell is
    packed when it is first needed, so a layout that is seldom used costs little.
    """

    def __init__(
        self, words: Floats, kind: int, cell_of: Ints, keys: Keys = NO_KEYS
    ) -> None:
        self.words, self.kind, self.cell_of = words, kind, cell_of.astype(np.int32)
        width, sizes = pairwise.panel_width(words), np.bincount(cell_of)
        self.starts = np.concatenate([[0], np.cumsum(-(-sizes // width))])
        order = np.argsort(keys) if len(keys) else np.arange(len(cell_of))
        self.order = order[order_by_label(cell_of[order])]
        padding_before = width * self.starts[:-1] - sizes.cumsum() + sizes
        slots = np.arange(len(order)) + padding_before.repeat(sizes)
        self.members = np.full((self.starts[-1], width), -1, np.int32)
        self.members.ravel()[slots] = self.order
        shape = len(self.members), words.shape[1], width
        self.panels = aligned_zeros(shape, words.dtype)
        self._packed = np.zeros(len(sizes), bool)

    @property
    def n_cells(self) -> int:
        return len(self._packed)

    def pack(self, cells: Ints) -> None:
        """Two threads may pack the same cell, since they write the same words."""
        if self._packed.all():
            return
        for cell in np.unique(cells[~self._packed[cells]]):
            some = slice(*self.starts[cell : cell + 2])
            shortlists.pack(self.words, self.members[some], self.panels[some])
        self._packed[cells] = True

    def distances(self, words: Floats, chosen: Ints) -> Floats:
        """From each row of words to its `chosen` members."""
        scores = np.empty(chosen.shape, words.dtype)
        at = np.arange(len(words), dtype=np.int32)
        shortlists.measure(words, at, self.kind, self.words, chosen, scores)
        return _as_distances(scores, self.kind)

    def packed(self) -> "Layout":
        """With every cell packed, on all workers."""

        def pack(some: slice) -> None:
            shortlists.pack(self.words, self.members[some], self.panels[some])

        each(pack, spans(len(self.panels), 2 * self.panels[0].size))
        self._packed[:] = True
        return self


class Nearby(NamedTuple):
    """Each row's nearest cells, in order, and its distances to their centres."""

    distances: Floats
    cells: Ints

    @classmethod
    def of_all(cls, to_centres: Floats) -> "Nearby":
        cells = to_centres.argsort(axis=1)
        return cls(np.take_along_axis(to_centres, cells, axis=1), cells)


class Centres:
    """A few rows of words, against all of which other rows are measured."""

    def __init__(self, words: Floats, kind: int) -> None:
        self._layout = Layout(words, kind, np.zeros(len(words), np.int32)).packed()

    def nearby(self, words: Floats, count: int) -> Nearby:
        """The `count` nearest, or all of them if sorting all is quicker."""
        layout, n = self._layout, len(words)
        if count < min(len(layout.words), MOST_LISTED_CENTRES):
            lists = Lists(layout, words, count)
            lists.visit(np.arange(n), np.zeros(n, np.intp))
            return Nearby(lists.distances(), lists.candidates())
        out = np.empty((n, len(layout.words)), words.dtype)
        shortlists.fill(words, layout.kind, layout.panels, out)
        return Nearby.of_all(out)


class Lists:
    """The `length` best candidates so far for each of some rows of words."""

    def __init__(self, layout: Layout, words: Floats, length: int) -> None:
        self.layout, self.words, self.length = layout, words, length
        self._scores, self._numbers = empty_lists(len(words), length, words.dtype)
        self._visits: list[tuple[Ints, Ints]] = []

    def visit(self, visitors: Ints, cells: Ints) -> None:
        """Measure row visitors[a] against cells[a]. The cells are in order."""
        layout = self.layout
        layout.pack(cells)
        packed = layout.panels, layout.members, layout.starts
        shortlists.scan(self.words, layout.kind, visitors, cells, *packed, *self._lists)
        self._visits.append((visitors.astype(np.int32), cells.astype(np.int32)))

    def explore(self, own: Ints, links: Ints) -> None:
        """Measure these rows, the layout's `own`, against all within two `links`."""
        layout = self.layout
        visited = np.zeros((len(own), layout.n_cells), np.uint8)
        for visitors, cells in self._visits:
            visited[visitors, cells] = True
        shortlists.explore(
            layout.words, layout.kind, own, links, layout.cell_of, visited, *self._lists
        )

    def radii(self) -> Floats:
        """The distance to each list's last, or infinity until it is full."""
        return _as_distances(self._scores[:, self.length - 1], self.layout.kind)

    def distances(self) -> Floats:
        return _as_distances(self._scores[:, : self.length], self.layout.kind)

    def candidates(self) -> Ints:
        """Best first. A list that is not full ends with −1."""
        return self._numbers[:, : self.length].astype(np.int32)

    @property
    def _lists(self) -> tuple[int, Floats, Ints]:
        return self.length, self._scores, self._numbers


def empty_lists(n: int, length: int, dtype: DTypeLike) -> tuple[Floats, Any]:
    """The scores and the numbers of n lists, as sorted_lists.pxd describes them."""
    shape = n, length + -length % LIST_STEP
    scores = aligned_zeros(shape, dtype)
    numbers = aligned_zeros(shape, f"i{scores.itemsize}")
    scores[:], numbers[:] = np.inf, -1
    return scores, numbers


def _as_distances(scores: Floats, kind: int) -> Floats:
    """Most of the kernel's scores are squared distances."""
    is_distance = kind in (pairwise.MANHATTAN, pairwise.CHEBYSHEV)
    return scores if is_distance else np.sqrt(scores)


def two_way_links(nearest: Ints, order: Ints) -> Ints:
    """Each row's nearest, and up to as many rows that have it among theirs."""
    m, count = nearest.shape
    links = np.empty((m, 2 * count), np.int32)
    links[:, :count], links[:, count:] = nearest, np.arange(m, dtype=np.int32)[:, None]
    np.copyto(links[:, :count], links[:, count:], where=nearest < 0)
    shortlists.link_back(links, order.astype(np.int32))
    return links
