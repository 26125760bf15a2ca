"""The symmetric affinities P, laid out for the attraction."""

import dataclasses
import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.lists import as_matrix
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._kernels.embedding import inward

# So many rows' links are worth a task.
BLOCK_ROWS = 4096

# The links into each strip of points take a pass over all the links.
MOST_STRIPS = 16

# Below this many rows, all places fit in the cache in any order.
CACHED_ROWS = 30_000

# So many of each row's links are enough to order the rows by.
ORDERING_LINKS = 4

# The kernel reads this far past the last link.
PADDING = 16


class Block(NamedTuple):
    """The rows of P from `first` on, as `forces.attract` takes them.

    A point has k links of its own, to `heads`. Those that only the other point lists
    come from `tails`, as a CSR matrix does.
    """

    first: int
    heads: Ints
    weights: Floats
    starts: Ints
    tails: Ints
    theirs: Floats

    @property
    def size(self) -> int:
        return self.weights.size + int(self.starts[-1] - self.starts[0])

    def matrix(self, n: int) -> csr_array:
        own = slice(self.starts[0], self.starts[-1])
        parts = self.theirs[own], self.tails[own], self.starts - self.starts[0]
        one_way = csr_array(parts, shape=(len(self.weights), n), copy=True)
        listed = as_matrix(self.heads[:-PADDING].copy(), self.weights.copy(), n)
        one_way.sum_duplicates()
        listed.sum_duplicates()
        return listed + one_way


@dataclasses.dataclass(frozen=True)
class Numbering:
    """The engine's point i is vertex order[i], and vertex v its point rank[v]."""

    order: Ints
    rank: Ints


def local_numbering(links: csr_array) -> Numbering:
    """One that gives neighbours close numbers, so that their places share the cache."""
    n = links.shape[0]
    order = np.arange(n, dtype=np.int32)
    if n > CACHED_ROWS and links.nnz:
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        firsts = links.indptr[:-1, None] + np.arange(ORDERING_LINKS)
        few = links.indices.take(firsts, mode="clip")
        order = reverse_cuthill_mckee(as_matrix(few, np.ones(few.shape, np.int8), n))
    return Numbering(order, np.argsort(order).astype(np.int32))


def symmetrized(links: csr_array, total: float, numbering: Numbering) -> list[Block]:
    """P = (p(j|i) + p(i|j)) / (2·total), in blocks that are each worth a task.

    If all rows have as many float32 links, those are overwritten, and become most of P.
    """
    n, counts = links.shape[0], np.diff(links.indptr)
    links.data /= 2 * total
    if not counts.min() == (k := int(counts.max())) > 0:
        return _uneven_blocks((links + links.T)[numbering.order][:, numbering.order])
    heads = links.indices.astype(np.int32, copy=False).reshape(n, k)
    weights = links.data.reshape(n, k)
    _renumber(heads, weights, numbering)

    def block(first: int, *one_way: Any) -> Block:
        own = weights[first : first + BLOCK_ROWS]
        flat = heads.ravel()[first * k :][: own.size + PADDING]
        if short := own.size + PADDING - len(flat):
            flat = np.pad(flat, (0, short))
        return Block(first, flat, own, *one_way)

    def strip(points: range) -> list[Block]:
        cursors, starts = np.zeros((2, len(points) + 1), np.int32)
        inward.count(heads, points.start, cursors[1:], starts[1:])
        np.cumsum(starts, out=starts)
        tails = np.zeros(starts[-1] + PADDING, np.int32)
        theirs, slots = np.empty(len(tails), np.float32), starts[:-1].copy()
        inward.gather(heads, weights, points.start, cursors[1:], slots, tails, theirs)
        return [
            block(points[at], starts[at : at + BLOCK_ROWS + 1], tails, theirs)
            for at in range(0, len(points), BLOCK_ROWS)
        ]

    height = BLOCK_ROWS * (1 + n // (BLOCK_ROWS * MOST_STRIPS))
    strips = [range(at, min(at + height, n)) for at in range(0, n, height)]
    return list(itertools.chain(*each(strip, strips, "affinities")))


def _uneven_blocks(P: csr_array) -> list[Block]:
    """With no links of the points' own."""
    starts, n = P.indptr.astype(np.int32), P.shape[0]
    tails = np.pad(P.indices.astype(np.int32), (0, PADDING))
    theirs = np.pad(P.data, (0, PADDING))

    def block(first: int) -> Block:
        own = starts[first : first + BLOCK_ROWS + 1]
        weights = np.empty((len(own) - 1, 0), np.float32)
        return Block(first, np.zeros(PADDING, np.int32), weights, own, tails, theirs)

    return [block(first) for first in range(0, n, BLOCK_ROWS)]


def _renumber(heads: Ints, weights: Floats, numbering: Numbering) -> None:
    """Also sort each row by head, so the order of tied neighbours changes no bit."""
    n, k = heads.shape

    def sort(rows: slice) -> None:
        keys = numbering.rank[heads[rows]].astype(np.int64) << 32
        keys |= weights[rows].view(np.int32)
        keys.sort()
        heads[rows], weights[rows] = keys >> 32, keys.astype(np.int32).view(np.float32)

    each(sort, spans(n, 10 * k))
    # A few columns at a time, so that no copy of the whole is held.
    for array in (heads, weights):
        for at in range(0, k, 32):
            array[:, at : at + 32] = array[numbering.order, at : at + 32]
