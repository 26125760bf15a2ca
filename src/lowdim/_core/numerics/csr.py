"""A CSR matrix as the kernels read it, and its products on all workers."""

import itertools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.alignment import aligned_zeros
from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.threads import each, fold, spans
from lowdim._core.types import Floats, Ints
from lowdim._kernels.algebra import sparse

# The kernels take vectors in groups of this many, as the columns of a padded array.
PAD = 16

# A task has at least this many entries, and this many for each column of its sums.
TASK_ENTRIES, ENTRIES_A_COLUMN = 2**18, 8


def padded(n: int, p: int, dtype: Any) -> Floats:
    """Zeros for n rows of p entries, padded and aligned to cache lines."""
    return aligned_zeros((n, p + -p % PAD), dtype)


class Csr(NamedTuple):
    """The arrays of a CSR matrix, in the kernels' types."""

    values: Floats
    columns: Any
    starts: Ints

    @classmethod
    def of(cls, matrix: Any) -> Self:
        columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(matrix.data, columns, matrix.indptr.astype(np.intp))

    @property
    def n(self) -> int:
        return len(self.starts) - 1

    def part(self, rows: slice) -> Self:
        return self._replace(starts=self.starts[rows.start : rows.stop + 1])

    def astype(self, dtype: Any) -> Self:
        """It converts only the entries of its own rows."""
        own = slice(self.starts[0], self.starts[-1])
        values = self.values[own].astype(dtype, copy=False)
        return type(self)(values, self.columns[own], self.starts - self.starts[0])

    def transposed(self, d: int) -> Self:
        if not len(self.values):
            return self._replace(starts=np.zeros(d + 1, np.intp))
        index = np.int32 if len(self.values) < 2**31 else np.int64
        arrays = self.values, self.columns.view(np.int32), self.starts.astype(index)
        return self.of(csr_array(arrays, (self.n, d)).tocsc())

    def times(self, other: Floats, out: Floats, p: int | None = None) -> Floats:
        """X @ other on this thread. Only its first p columns are in use."""
        sparse.multiply(out, *self, other, p or other.shape[1])
        return out

    def scores(self, vectors: Floats) -> Floats:
        """vectors·Xᵀ, in float64."""
        b, d = vectors.shape
        other, out = padded(d, b, np.float64), np.empty((b, self.n))
        other[:, :b] = vectors.T

        def fill(rows: slice) -> None:
            part = self.part(rows).astype(np.float64)
            products = part.times(other, np.empty((part.n, other.shape[1])), b)
            out[:, rows] = products[:, :b].T

        each(fill, self._tasks(TASK_ENTRIES * PAD // other.shape[1]))
        return out

    def scatter_product(
        self, vectors: Floats, weights: Floats, mean: Floats, factors: Floats
    ) -> Floats:
        """vectors·AᵀWA for A = (X − mean)·diag(factors), in the vectors' precision."""
        (b, d), dtype = vectors.shape, vectors.dtype
        weights, mean, factors = (
            array.astype(dtype, copy=False) for array in (weights, mean, factors)
        )
        out, panel = np.empty((b, d), dtype), padded(d + 1, PAD, dtype)
        strips = spans(d, 30 * PAD)

        def of_rows(rows: slice) -> Floats:
            sums, part = padded(d + 1, PAD, dtype), self.part(rows).astype(dtype)
            sparse.add_scatter_product(sums, *part, weights[rows], panel)
            return sums

        def multiply(some: Floats, images: Floats) -> None:
            def pack(at: slice) -> Floats:
                panel[at, : len(some)] = (scaled := some[:, at] * factors[at]).T
                return scaled @ mean[at]

            def unpack(at: slice) -> None:
                images[:, at] = sums[at].T
                images[:, at] -= np.outer(sums[d], mean[at])
                images[:, at] *= factors[at]

            # The kernel appends a column of ones to X, and its row takes off the mean.
            panel[d, : len(some)] = -fold(pack, operator.iadd, strips)
            sums = self._summed(of_rows, d)[:, : len(some)]
            each(unpack, strips)

        for first in range(0, b, PAD):
            multiply(vectors[first : first + PAD], out[first : first + PAD])
        return out

    def column_sums(self, weights: Floats, origins: Floats) -> Floats:
        """Σ1, Σw, Σw·t and Σw·t² over each column's entries, with t = x − origin."""

        def of_rows(rows: slice) -> Floats:
            sums = aligned_zeros((len(origins), 4), np.float64)
            sparse.add_column_sums(*self.part(rows), weights[rows], origins, sums)
            return sums

        return self._summed(of_rows, len(origins)).T

    def column_moments(self, weights: Floats, d: int) -> tuple[Floats, ...]:
        """Each column's mean, as an origin and an offset from it, and Σw·(x − mean)².

        Also whether the column is full. The second pass sums the offsets from the mean
        of the first, so that a large mean costs no digits.
        """
        total = weights.sum()
        counts, filled, sums, _ = self.column_sums(weights, np.zeros(d))
        origin, is_full = sums / total, counts == self.n
        *_, sums, squares = self.column_sums(weights, origin)
        has_zeros = ~is_full & (total - filled > ROUNDING * total)
        of_zeros = (total - filled) * has_zeros * origin
        offset = (sums - of_zeros) / total
        squares = squares + of_zeros * origin
        about_mean = squares - total * offset**2
        return origin, offset, about_mean * (about_mean > ROUNDING * squares), is_full

    def _summed(self, of_rows: Callable[[slice], Floats], d: int) -> Floats:
        tasks = self._tasks(max(TASK_ENTRIES, ENTRIES_A_COLUMN * d))
        return fold(of_rows, operator.iadd, tasks)

    def _tasks(self, least: int) -> list[slice]:
        """A power of two of them, of equal work, so that they share out evenly."""
        first, last = int(self.starts[0]), int(self.starts[-1])
        count = 2 ** (max((last - first) // least, 1).bit_length() - 1)
        cuts = np.searchsorted(self.starts, np.linspace(first, last, count + 1)[1:-1])
        return list(itertools.starmap(slice, itertools.pairwise([0, *cuts, self.n])))
