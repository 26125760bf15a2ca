"""The operations on a block of rows that must serve dense and CSR blocks alike."""

import dataclasses
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.types import Floats, Ints
from lowdim._data.table import Table


def dense(rows: Any) -> Floats:
    return rows.toarray() if issparse(rows) else rows


def stored(rows: Any) -> Any:
    """All the entries of dense rows, and those that sparse rows store."""
    return rows.data if issparse(rows) else rows


def with_entries(rows: Any, entries: Any) -> Any:
    """The same rows with other values, which are laid out as `stored` gives them."""
    if not issparse(rows):
        return entries
    return csr_array((entries, rows.indices, rows.indptr), shape=rows.shape)


def by_entry(rows: Any, values: Any) -> Any:
    """A value for each row, laid out to combine with `stored(rows)`."""
    return values.repeat(np.diff(rows.indptr)) if issparse(rows) else values[:, None]


def reduce_rows(ufunc: np.ufunc, rows: Any, entries: Any) -> Floats:
    """Each row's `entries`, reduced in float64. A row that stores none gives 0."""
    if not issparse(rows):
        return ufunc.reduce(entries, axis=1, dtype=np.float64)
    out, filled = np.zeros(rows.shape[0]), np.diff(rows.indptr) > 0
    out[filled] = ufunc.reduceat(entries, rows.indptr[:-1][filled], dtype=np.float64)
    return out


def without_zeros(rows: Any) -> csr_array:
    """Rows of either kind as canonical CSR that stores no zero."""
    if not issparse(rows):
        return csr_array(rows)
    if not (rows.data.all() and rows.has_canonical_format):
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return rows


class _Densified(Table):
    @property
    def is_sparse(self) -> bool:
        return False

    def take(self, rows: slice | Ints) -> Any:
        return dense(super().take(rows))


def in_dense_blocks(table: Table) -> Table:
    """For a model of dense rows: sparse ones are made dense a block at a time."""
    if not table.is_sparse:
        return table
    fields = dataclasses.fields(Table)
    return _Densified(**{field.name: getattr(table, field.name) for field in fields})


def canonical_csr(X: Any, dtype: Any, name: str) -> csr_array:
    """Valid CSR with sorted, unrepeated entries. Explicit zeros are kept."""
    if hasattr(X, "check_format"):
        # SciPy trusts index arrays made by hand, and would read out of bounds.
        try:
            X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
            X.check_format(full_check=True)
            if np.any(X.indptr[1:] < X.indptr[:-1]):
                raise ValueError("indptr must not decrease")
        except ValueError as error:
            raise ValueError(
                f"{name} is not a valid sparse matrix: {error}. Build it again."
            ) from error
    if X.dtype == bool:  # Repeated entries are one True, and must not add up to 2.
        X = csr_array(X, copy=True)
        X.sum_duplicates()
    matrix = csr_array(X, dtype=dtype)
    parts = (matrix.data, matrix.indices, matrix.indptr)
    if not (matrix.has_canonical_format and all(p.flags.c_contiguous for p in parts)):
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
