"""Minkowski distances from sparse rows to sparse reference rows."""

import functools
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from lowdim._core.alignment import aligned_zeros
from lowdim._core.types import Floats, Ints
from lowdim._data.sparse import reduce_rows
from lowdim._kernels.distances import inverted

# A column that this share of the rows have is quicker as a dense one.
COMMON = 1 / 8

# Up to this many columns, an array with an entry for each is cheap, even if most are
# empty. Beyond it, the index renumbers the columns that are used.
ALWAYS_LISTED = 2**17

# Under these, a distance follows from the columns that two rows share.
INDEXED_ORDERS = (0, 1, 2)


class InvertedIndex:
    """Over float64 rows that store no zero. Order 0 counts the unequal columns."""

    def __init__(self, reference: csr_array, order: float) -> None:
        self.reference, self.order = reference, order
        self._arrays = _arrays(reference)

    def totals(self, rows: csr_array) -> Floats:
        """Each row's Σ|x|^order."""
        return reduce_rows(np.add, rows, np.abs(rows.data) ** self.order)

    @functools.cached_property
    def own_totals(self) -> Floats:
        return self.totals(self.reference)

    @functools.cached_property
    def lowest(self) -> float:
        return float(self.reference.data.min(initial=0))

    def between(self, rows: csr_array, m: int) -> Floats:
        """To the first m reference rows. For order 2, the distances are squared."""
        out = np.empty((rows.shape[0], m))
        if self.order in INDEXED_ORDERS:
            pair = _arrays(rows), self.totals(rows), self._arrays, self.own_totals
            columns = self.listed_as(rows.indices), *self._columns
            inverted.fill(*pair, *columns, int(self.order), out)
        else:
            inverted.fill_by_merging(_arrays(rows), self._arrays, self.order, out)
        return out

    def squares(self, rows: csr_array, chosen: Ints) -> Floats:
        """Squared Euclidean distances from each row to its `chosen` reference rows."""
        out = np.empty(chosen.shape)
        pair = _arrays(rows), self.totals(rows), self._arrays, self.own_totals
        scratch = np.zeros(min(rows.shape[1], ALWAYS_LISTED))
        inverted.fill_chosen(*pair, chosen, scratch, out)
        return out

    def listed_as(self, columns: Ints) -> Ints:
        """The numbers of columns in the index. All the unused ones share the last."""
        if (used := self._used) is None:
            return columns.astype(np.int32, copy=False)
        at = np.searchsorted(used[:-1], columns)
        return np.where(used[at] == columns, at, len(used) - 1).astype(np.int32)

    @functools.cached_property
    def _used(self) -> Ints | None:
        """The columns that have entries and then −1, if all would be too many."""
        if self.reference.shape[1] <= max(self.reference.nnz, ALWAYS_LISTED):
            return None
        return np.append(np.unique(self.reference.indices), -1)

    def by_column(self) -> csc_array:
        """The rows that have each column, as `listed_as` numbers them."""
        rows = self.reference
        d = rows.shape[1] if self._used is None else len(self._used)
        parts = rows.data, self.listed_as(rows.indices), rows.indptr
        return csr_array(parts, shape=(rows.shape[0], d)).tocsc()

    @functools.cached_property
    def _columns(self) -> tuple[Any, Any, Floats]:
        """The rows that have each column, and the slots and panels of common ones."""
        by_column, width = self.by_column(), inverted.panel_width()
        m, d = by_column.shape
        common = np.flatnonzero(np.diff(by_column.indptr) >= max(8, COMMON * m))
        slots = np.full(d, -1, np.int32)
        slots[common] = np.arange(len(common))
        panels = aligned_zeros((-(-m // width), max(1, len(common)), width), np.float64)
        entries = by_column[:, common].tocoo()
        panels[entries.row // width, entries.col, entries.row % width] = entries.data
        return _arrays(by_column), slots, panels


def _arrays(matrix: Any) -> Any:
    indices = matrix.indices.astype(np.int32, copy=False)
    return matrix.data, indices, matrix.indptr.astype(np.intp, copy=False)
