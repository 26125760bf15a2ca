"""The symmetric affinities P, laid out for the attraction."""

import dataclasses
import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._kernels.embedding import inward
from lowdim._numerics.lists import as_matrix
from lowdim._runtime.threads import each, spans
from lowdim._runtime.types import Floats, Ints

BLOCK_ROWS = 4096

# The links into each strip of points take a pass over all the links.
MOST_STRIPS = 16

# Below this many rows, all places fit in the cache in any order.
CACHED_ROWS = 30_000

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


def local_numbering(nearest: Ints) -> Numbering:
    """One that gives neighbours close numbers, so that their places share the cache."""
    order = np.arange(len(nearest), dtype=np.int32)
    if len(nearest) > CACHED_ROWS:
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        few = np.ascontiguousarray(nearest[:, :4])
        graph = as_matrix(few, np.ones(few.shape, np.int8), len(few))
        order = reverse_cuthill_mckee(graph)
    return Numbering(order, np.argsort(order).astype(np.int32))


def symmetrized(heads: Ints, weights: Floats, numbering: Numbering) -> list[Block]:
    """P = (p(j|i) + p(i|j)) / 2N, in blocks that are each worth a task.

    The int32 `heads` and float32 `weights` are overwritten, and become most of it.
    """
    n, k = heads.shape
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


def _renumber(heads: Ints, weights: Floats, numbering: Numbering) -> None:
    """Also sort each row by head, so the order of tied neighbours changes no bit."""
    n, k = heads.shape

    def sort(rows: slice) -> None:
        keys = numbering.rank[heads[rows]].astype(np.int64) << 32
        keys |= (weights[rows] / np.float32(2 * n)).view(np.int32)
        keys.sort()
        heads[rows], weights[rows] = keys >> 32, keys.astype(np.int32).view(np.float32)

    each(sort, spans(n, 10 * k))
    # A few columns at a time, so that no copy of the whole is held.
    for array in (heads, weights):
        for at in range(0, k, 32):
            array[:, at : at + 32] = array[numbering.order, at : at + 32]
