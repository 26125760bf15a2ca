"""A non-negative table in the forms that the `factors` kernel reads."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import issparse

from lowdim._core.numerics.csr import Csr, padded
from lowdim._core.threads import each, spans
from lowdim._core.types import Data, Floats, Precision
from lowdim._data.rows import entries, first_cell, read_table
from lowdim._data.table import Table
from lowdim._kernels.learning import factors

Result = TypeVar("Result")


def read_nonnegative(X: Data, name: str = "X", **options: Any) -> Table:
    """As `read_table`, for dense or sparse rows, with NaN but no negative entry."""

    def rule(block: Any, first_row: int) -> None:
        negative = entries(block) < 0
        if negative.any():
            row, column = first_cell(block, negative)
            raise ValueError(
                f"Negative values in data: {name} has {block[row, column]:g} at row "
                f"{first_row + row}, column {column}, and nmf needs non-negative "
                "entries. Shift or clip them, or use truncated_svd."
            )

    return read_table(X, name=name, sparse=True, missing=True, **options).checked(rule)


def as_factor(values: Floats, dtype: Any) -> Floats:
    factor = padded(len(values), values.shape[1], dtype)
    factor[:, : values.shape[1]] = values
    return factor


class Sparse(Csr):
    """A CSR matrix that may also be the pattern of a table's missing cells."""

    @classmethod
    def where(cls, matrix: Any, chosen: Any) -> Self:
        """The entries of a dense or CSR matrix at which the flat `chosen` is true."""
        at, (n, d) = np.flatnonzero(chosen), matrix.shape
        if issparse(matrix):
            starts, columns = np.searchsorted(at, matrix.indptr), matrix.indices[at]
        else:
            firsts = np.arange(n + 1) * d
            starts = np.searchsorted(at, firsts)
            columns = at - np.repeat(firsts[:-1], np.diff(starts))
        return cls(entries(matrix)[at], columns.astype(np.uint32), starts)

    def known_sums(self, other: Floats, totals: Floats) -> Floats:
        """Each row's sum of `other` over the columns that this pattern lacks."""
        n = len(self.starts) - 1
        sums = totals - self.times(other, np.empty((n, len(totals)), other.dtype))
        sums[sums < 1e-12 * totals] = 0
        return sums


def split_missing(matrix: Any) -> tuple[Any, Sparse]:
    """The matrix with 0 for NaN, and ones where those were."""
    absent = np.isnan(entries(matrix))
    if not absent.any():
        starts = np.zeros(matrix.shape[0] + 1, np.intp)
        return matrix, Sparse(np.empty(0), np.empty(0, np.uint32), starts)
    missing = Sparse.where(matrix, absent)
    matrix = matrix.copy()
    entries(matrix)[absent] = 0
    return matrix, missing._replace(values=np.ones(len(missing.values)))


@dataclasses.dataclass(frozen=True)
class Side:
    """X or Xᵀ, for improving the factor that has a row for each of its rows."""

    matrix: Sparse | Floats
    missing: Sparse
    n: int
    p: int

    def products(
        self,
        other: Floats,
        out: Floats,
        then: Callable[[slice], Result],
        blocks: list[slice],
        p: int,
    ) -> list[Result]:
        """Set out = matrix @ other, calling `then` on each finished block of rows."""
        matrix = self.matrix

        def task(rows: slice) -> Result:
            if isinstance(matrix, Sparse):
                matrix.part(rows).times(other, out[rows], p)
            else:
                used = slice(p + -p % 8)
                np.matmul(matrix[rows], other[:, used], out=out[rows, used])
            return then(rows)

        return each(task, blocks)

    def times(self, other: Floats, p: int) -> Floats:
        out = padded(self.n, other.shape[1], other.dtype)
        self.products(other, out, lambda _: None, self.blocks(0), p)
        return out

    def blocks(self, extra: float) -> list[slice]:
        """Equal blocks for a product, and for `extra` more nanoseconds a row."""
        cost = extra + self.stored * max(self.p, factors.PAD) / 32
        # An iteration is short, so threads get finer blocks than usual.
        count = len(spans(self.n, cost * (8 if isinstance(self.matrix, Sparse) else 2)))
        size = -(-self.n // (count + count % 2 if count > 1 else 1))
        return [slice(at, min(at + size, self.n)) for at in range(0, self.n, size)]

    @property
    def values(self) -> Floats:
        return self.matrix.values if isinstance(self.matrix, Sparse) else self.matrix

    @property
    def stored(self) -> float:
        """The mean number of entries in a row."""
        return self.values.size / self.n


def both_sides(
    matrix: Any, missing: Sparse, p: int, unit: float, dtype: Precision, sparse: bool
) -> tuple[Side, Side]:
    """The rows and the columns of matrix / unit."""
    n, d = matrix.shape

    def scaled(values: Floats) -> Floats:
        out = np.empty(values.shape, dtype)
        return np.divide(values, np.float64(unit), out=out, casting="same_kind")

    rows: Sparse | Floats
    if sparse:
        rows = Sparse.where(matrix, entries(matrix) > np.float64(1e-25 * unit))
        rows = rows._replace(values=scaled(rows.values))
        columns: Sparse | Floats = rows.transposed(d)
    else:
        rows = scaled(matrix)
        columns = rows.T
    return Side(rows, missing, n, p), Side(columns, missing.transposed(d), d, p)
