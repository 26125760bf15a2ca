"""The input gate: all that a caller passes as rows comes through `read_table`."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._input import frames
from lowdim._input.table import Table
from lowdim._kernels.algebra import matrices
from lowdim._runtime.types import Bools, Data
from lowdim._runtime.warnings import warn

# Beyond these, sums of squares leave the range of float64.
LARGEST = 1e100
SMALLEST = 1e-100

FOR_GAPS = (
    " To keep the gaps, fit pca with missing='fit', or a method that takes a metric "
    "with metric='nan_euclidean' or 'gower'."
)


def read_table(
    X: Data,
    *,
    name: str = "X",
    min_rows: int = 2,
    sparse: bool = False,
    missing: bool = False,
    columns: tuple[str, ...] | None = None,
    width: int | None = None,
    for_gaps: str = FOR_GAPS,
) -> Table:
    """Check a table of real numbers, without copying or changing it.

    `sparse` admits sparse matrices, and `missing` admits NaN. Rows for a fitted
    model must have its `width`, and a frame is matched to its `columns` by name.
    `for_gaps` ends a refusal of NaN in X.
    """
    table = _as_table(X, name, sparse, missing, columns)
    if table.n < min_rows:
        raise ValueError(
            f"{name} has {table.n} row{'s' * (table.n != 1)} (n_samples={table.n}), "
            f"and needs at least {min_rows}. Rows are samples, and columns features."
        )
    if table.d == 0:
        raise ValueError(f"{name} has no columns. It needs at least one feature.")
    if width is not None and table.d != width:
        raise ValueError(
            f"{name} has {table.d} columns, but this fit expects {width}. Give it the "
            "same columns as before; after metric='precomputed', one a training row."
        )
    remedy = for_gaps * (name == "X")
    rule = functools.partial(_check_values, name, table.columns, missing, remedy)
    table = table.checked(rule)
    if min_rows > 1 and table.in_memory:
        _refuse_underflow(table, name)
    return table


def first_cell(block: Any, flagged: Bools) -> tuple[int, int]:
    """The row and column of the first flag over a block's entries (its stored ones)."""
    at = int(np.argmax(flagged))
    if issparse(block):
        return int(np.searchsorted(block.indptr, at, "right")) - 1, int(
            block.indices[at]
        )
    return divmod(at, block.shape[1])


def entries(block: Any) -> Any:
    """A flat view of a block's entries: the stored ones, if it is sparse."""
    return block.data if issparse(block) else block.reshape(-1)


def _as_table(
    X: Data, name: str, sparse: bool, missing: bool, columns: tuple[str, ...] | None
) -> Table:
    if frames.is_frame(X):
        X = X if columns is None else frames.match_columns(X, columns, name)
        values = _frame_values(X, name, sparse, missing)
        return Table(values, frames.column_names(X), frames.row_labels(X))
    if frames.is_instance(X, "dask.array", "Array"):
        from lowdim._input.dask_table import DaskTable

        return DaskTable.of(_numeric_matrix(X, name))
    if frames.is_instance(X, "lowdim", "Projection"):
        return _embedding_of(X, name)
    if not issparse(X):
        _refuse_other_frames(X, name, columns)
        return Table(_numeric_matrix(as_array(X, name), name))
    if not sparse:
        other = ", or reduce it with truncated_svd first" * (name == "X")
        raise TypeError(
            f"{name} is sparse, and this method needs dense rows. Pass "
            f"{name}.toarray(){other}."
        )
    table = Table(_numeric_matrix(X, name))
    return dataclasses.replace(table, values=_canonical_csr(X, table.dtype, name))


def _frame_values(frame: Any, name: str, sparse: bool, missing: bool) -> Any:
    if (plain := frames.plain_values(frame)) is not None:
        return plain
    if not frames.is_mostly_sparse(frame):
        return frames.frame_values(frame, name)
    if gaps := frames.cells_filled_with_nan(frame):
        cause = f"{name} has sparse columns whose fill value is NaN, so {gaps:,} cells"
        remedy = f"If they stand for zeros, pass {name}.fillna(0)."
        if not missing:
            raise ValueError(f"{cause} have no value. {remedy}")
        warn(f"{cause} are taken as missing. {remedy}")
    elif sparse:
        return frames.sparse_values(frame).tocsr()
    return frames.frame_values(frame, name)


def _embedding_of(result: Any, name: str) -> Table:
    if len(result) == 0:
        raise ValueError(
            f"{name} is a result that was saved with rows=False, so it has no "
            "embedding. Pass its transform of the rows instead."
        )
    return Table(result.embedding, index=result._index)


def _refuse_other_frames(X: Any, name: str, columns: tuple[str, ...] | None) -> None:
    """NumPy would gather these whole, or drop the names that must be matched."""
    if frames.is_instance(X, "dask.dataframe", "DataFrame"):
        raise TypeError(
            f"{name} is a Dask DataFrame. Pass {name}.to_dask_array(lengths=True), "
            "whose columns are matched by position."
        )
    if columns is not None and hasattr(type(X), "columns"):
        raise TypeError(
            f"{name} is a {type(X).__name__}, whose columns cannot be matched to the "
            "fit's by name. Pass a pandas or polars DataFrame, or a plain array."
        )


def as_array(X: Any, name: str) -> Any:
    """An ndarray of any shape, with objects converted to numbers."""
    if np.ma.is_masked(X):
        raise ValueError(
            f"{name} is a masked array with masked cells. Drop those rows, or fill "
            f"them: {name}.filled(np.nan) marks them missing, where that is allowed."
        )
    if hasattr(X, "obs") and hasattr(X, "X"):
        raise TypeError(
            f"{name} is an AnnData object. Pass its .X, or a table from its .obsm or "
            ".layers."
        )
    try:
        array = np.asarray(X)
    except ValueError as error:
        if not isinstance(X, Sequence):
            raise TypeError(
                f"{name} is a {type(X).__name__}, which NumPy cannot read ({error}). "
                "Pass the numbers themselves, as an array."
            ) from error
        raise ValueError(
            f"The rows of {name} differ in length. Give each the same columns."
        ) from error
    if array.dtype.kind in "OSU" and array.ndim == 0:
        raise TypeError(
            f"{name} must be an array or a DataFrame, not {type(X).__name__}. Pass "
            "the numbers themselves, such as a data set's .data."
        )
    if array.dtype.kind not in "OSUT" or array.ndim != 2:
        return array
    cells = np.asarray(X, dtype=object)
    for (row, column), cell in np.ndenumerate(cells):
        if isinstance(cell, str | bytes):
            raise TypeError(
                f"{name} holds the text {cell!r} at row {row}, column {column}. "
                f"Drop that column, or convert it to numbers.{frames.for_text(name)}"
            )
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must hold only real numbers: {error}") from error


def _numeric_matrix(X: Any, name: str) -> Any:
    if X.ndim != 2:
        remedy = (
            "Reshape your data with reshape(-1, 1) for one feature, or with "
            "reshape(1, -1) for one row."
            if X.ndim == 1
            else "Pass an array or a DataFrame, with each sample flattened to a row."
        )
        raise ValueError(
            f"{name} must be a 2-D table, but has shape {X.shape}. {remedy}"
        )
    if X.dtype.kind == "c":
        raise ValueError(
            f"{name} holds complex numbers. Take their magnitudes, or give the real "
            "and imaginary parts columns of their own."
        )
    if X.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} holds {X.dtype} values. Convert them to real numbers."
            f"{frames.for_text(name)}"
        )
    return X


def _canonical_csr(X: Any, dtype: Any, name: str) -> csr_array:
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
    matrix = csr_array(X, dtype=dtype)
    parts = (matrix.data, matrix.indices, matrix.indptr)
    if not (matrix.has_canonical_format and all(p.flags.c_contiguous for p in parts)):
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _check_values(
    name: str,
    columns: tuple[str, ...] | None,
    missing: bool,
    remedy: str,
    block: Any,
    first_row: int,
) -> None:
    values = entries(block)
    low, high, finite = matrices.extremes(values)
    if finite and max(high, -low) <= LARGEST:
        return
    bad = np.abs(values) > np.float64(LARGEST)
    if not missing:
        bad |= np.isnan(values)
    if not bad.any():
        return
    row, column = first_cell(block, bad)
    value = values[np.argmax(bad)]
    label = f" ({columns[column]!r})" if columns else ""
    where = f"at row {first_row + row}, column {column}{label}"
    if np.isfinite(value):
        raise ValueError(
            f"{name} has {value:g} {where}: too large to square. Rescale it."
        )
    raise ValueError(
        f"{name} has {'NaN' if np.isnan(value) else 'infinity'} {where}. "
        f"Drop that row, or fill in the value.{remedy if np.isnan(value) else ''}"
    )


def _refuse_underflow(table: Table, name: str) -> None:
    rows = table.take(slice(0, table.n, max(1, table.n // 8)))
    low, high, finite = matrices.extremes(entries(rows))
    if finite and 0 < max(high, -low) < SMALLEST:
        largest = max(table.values.max(), -table.values.min())
        if largest < SMALLEST:
            raise ValueError(
                f"No value in {name} exceeds {largest:g}: too small to square. "
                "Rescale it."
            )
