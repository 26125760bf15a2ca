"""The symmetric affinities P, laid out for the attraction."""

import dataclasses
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.threads import one_by_one, spans
from lowdim._core.types import Floats, Ints

BLOCK_ROWS = 4096

# P is made a strip at a time, so that no step holds two copies of it.
MOST_STRIPS = 16

# Below this many rows, all places fit in the cache in any order.
CACHED_ROWS = 30_000

# The kernel reads this far past the last link.
PADDING = 16


class Block(NamedTuple):
    """The rows of P from `first` on, as `forces.attract` takes them."""

    first: int
    starts: Ints
    heads: Ints
    weights: Floats

    def matrix(self, n: int) -> csr_array:
        own = slice(self.starts[0], self.starts[-1])
        parts = self.weights[own], self.heads[own], self.starts - self.starts[0]
        return csr_array(parts, shape=(len(self.starts) - 1, n))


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
        order = reverse_cuthill_mckee(as_matrix(few, np.ones(few.shape, np.int8)))
    return Numbering(order, np.argsort(order).astype(np.int32))


def as_matrix(heads: Ints, weights: Floats) -> csr_array:
    n, k = heads.shape
    starts = (k * np.arange(n + 1)).astype(np.int32 if n * k < 2**31 else np.int64)
    return csr_array((weights.ravel(), heads.ravel(), starts), shape=(n, n))


def symmetrized(heads: Ints, weights: Floats, numbering: Numbering) -> list[Block]:
    """P = (p(j|i) + p(i|j)) / 2N, in blocks that are each worth a task.

    `heads` is renumbered in place.
    """
    (n, k), rank = heads.shape, numbering.rank
    for rows in spans(n, k):
        heads[rows] = rank[heads[rows]]
    directed = as_matrix(heads, weights)

    def strip(points: slice) -> list[Block]:
        inward = csr_array(directed[:, points].T)
        inward = csr_array(
            (inward.data, rank[inward.indices], inward.indptr), inward.shape
        )
        both = directed[numbering.order[points]] + inward
        both.sort_indices()  # So the order of tied neighbours changes no rounding.
        starts, scaled = both.indptr.astype(np.int32), both.data / np.float32(2 * n)
        padded = np.pad(both.indices.astype(np.int32, copy=False), (0, PADDING))
        return [
            Block(
                points.start + rows.start,
                starts[rows.start : rows.stop + 1],
                padded,
                scaled,
            )
            for rows in (
                slice(at, at + BLOCK_ROWS) for at in range(0, both.shape[0], BLOCK_ROWS)
            )
        ]

    height = BLOCK_ROWS * max(16, n // (BLOCK_ROWS * MOST_STRIPS))
    strips = [slice(at, min(at + height, n)) for at in range(0, n, height)]
    return [block for part in one_by_one(strip, strips, "affinities") for block in part]
