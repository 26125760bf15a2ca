"""The input gate: all that a caller passes as rows comes through `read_table`."""

import dataclasses
import functools
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.types import Bools, Data, Floats
from lowdim._core.warnings import argument, warn
from lowdim._data import frames
from lowdim._data.columns import EXACT_INTEGERS, NUMERIC, as_cells, read_column
from lowdim._data.labels import row_labels
from lowdim._data.sparse import canonical_csr
from lowdim._data.table import Table
from lowdim._kernels.algebra import matrices

# Beyond these, sums of squares leave the range of float64.
LARGEST = 1e100
SMALLEST = 1e-100

FOR_MISSING = (
    " To keep missing values, fit pca with missing='fit', or a method that takes a "
    "metric with metric='mixed' or 'nan_euclidean'."
)

_HELD = {
    "date": "dates",
    "duration": "durations",
    "objects": "text or other objects",
    "category": "categories",
    "ordered": "categories",
}


def read_table(
    X: Data,
    *,
    name: str = "X",
    min_rows: int = 2,
    sparse: bool = False,
    missing: bool = False,
    columns: tuple[str, ...] | None = None,
    width: int | None = None,
    remedy: str = "",
) -> Table:
    """Check a table of real numbers, without copying or changing it.

    `sparse` admits sparse matrices, and `missing` admits NaN. Rows for a fitted
    model must have its `width`, and a frame or a record is matched to its `columns` by
    name. `remedy` replaces the usual advice for NaN or infinity.
    """
    name = argument(name)
    X = X if width is None else frames.from_record(X, columns, name)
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
    rule = functools.partial(_check_values, name, table.columns, missing, remedy)
    table = table.checked(rule)
    if min_rows > 1 and table.in_memory:
        _refuse_underflow(table, name)
        refuse_rounded_integers(X, table, name)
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
    X = frames.native_table(X, name)
    if (stacked := _stacked_vectors(X, name)) is not None:
        return Table(_numeric_matrix(stacked, name), index=row_labels(X))
    if frames.is_frame(X):
        X = X if columns is None else frames.match_columns(X, columns, name)
        values = _frame_values(X, name, sparse, missing)
        return Table(values, frames.column_names(X), row_labels(X))
    if frames.is_instance(X, "dask.array", "Array"):
        from lowdim._data.dask_table import DaskTable

        return DaskTable.of(_numeric_matrix(X, name))
    if frames.is_instance(X, "lowdim", "Projection"):
        return _embedding_of(X, name)
    if not issparse(X):
        if columns is not None and hasattr(type(X), "columns"):
            raise TypeError(
                f"{name} is a {type(X).__name__}, whose columns cannot be matched to "
                "the fit's by name. Pass a DataFrame, a pyarrow table or an array."
            )
        return Table(_numeric_matrix(as_array(X, name), name))
    if not sparse:
        other = ", or reduce it with truncated_svd first" * (name == "X")
        raise TypeError(
            f"{name} is sparse, and this method needs dense rows. Pass "
            f"{name}.toarray(){other}."
        )
    table = Table(_numeric_matrix(X, name))
    return dataclasses.replace(table, values=canonical_csr(X, table.dtype, name))


def _frame_values(frame: Any, name: str, sparse: bool, missing: bool) -> Any:
    if (plain := frames.plain_values(frame)) is not None:
        return plain
    if not frames.is_mostly_sparse(frame):
        return _numbers_by_column(frame, name)
    if blanks := frames.cells_filled_with_nan(frame):
        cause = (
            f"{name} has sparse columns whose fill value is NaN, so {blanks:,} cells"
        )
        remedy = f"If they stand for zeros, pass {name}.fillna(0)."
        if not missing:
            raise ValueError(f"{cause} have no value. {remedy}")
        warn(f"{cause} are taken as missing. {remedy}")
    elif sparse:
        return frames.sparse_values(frame).tocsr()
    return _numbers_by_column(frame, name)


def _numbers_by_column(frame: Any, name: str) -> Floats:
    """The numbers in a frame, with NaN for its nulls."""
    values = np.empty(frame.shape, frames.precision_of(frame), order="F")
    labels = frames.column_names(frame)
    for at, cells in enumerate(frames.columns_of(frame) if len(values) else ()):
        column = read_column(cells, what := f"Column {labels[at]!r} of {name}")
        if column.kind not in NUMERIC:
            raise TypeError(
                f"{what} is not numeric: it holds {_HELD[column.kind]}. Drop it, make "
                "it the index, or convert it to real numbers."
                f"{for_text(name)}"
            )
        values[:, at] = column.values
    return values


def _stacked_vectors(X: Data, name: str) -> Any:
    """The rows of a lone column whose cells are vectors. None for anything else."""
    shape = getattr(X, "shape", None) if not issparse(X) else ()
    if shape is not None and shape[1:] not in ((), (1,)):
        return None
    cells = frames.columns_of(X)[0] if shape and frames.is_frame(X) else X
    if not (isinstance(cells, np.ndarray) or frames.as_series(cells) is not None):
        return None
    vectors = as_cells(cells)
    if vectors.dtype != object:  # polars stacks vectors of a fixed length itself.
        return vectors if vectors.ndim == 2 and cells is not X else None
    if vectors.size == 0 or np.ndim(vectors.flat[0]) != 1:
        return None
    return as_array(vectors.ravel().tolist(), name)


def for_text(name: str) -> str:
    """What ends a refusal of text or dates."""
    remedy = " To keep it, fit a method that takes a metric with metric='mixed'."
    return remedy * (name == "X")


def _embedding_of(result: Any, name: str) -> Table:
    if len(result) == 0:
        raise ValueError(
            f"{name} is a result that was saved with rows=False, so it has no "
            "embedding. Pass its transform of the rows instead."
        )
    return Table(result.embedding, index=result._index)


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
                f"Drop that column, or convert it to numbers.{for_text(name)}"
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
            f"{for_text(name)}"
        )
    return X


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
    usual = "Drop that row, or fill in the value."
    usual += FOR_MISSING * bool(name == "X" and np.isnan(value))
    raise ValueError(
        f"{name} has {'NaN' if np.isnan(value) else 'infinity'} {where}. "
        f"{remedy or usual}"
    )


def _refuse_underflow(table: Table, name: str) -> None:
    if 0 < _size_of_some(table) < SMALLEST:
        largest = max(table.values.max(), -table.values.min())
        if largest < SMALLEST:
            raise ValueError(
                f"No value in {name} exceeds {largest:g}: too small to square. "
                "Rescale it."
            )


def refuse_rounded_integers(X: Data, table: Table, name: str) -> None:
    """Long integers, such as timestamps, lose their last digits in float64."""
    if table.is_sparse or _size_of_some(table) <= EXACT_INTEGERS:
        return
    columns = frames.columns_of(X) if frames.is_frame(X) else as_cells(X).T
    for at, cells in enumerate(columns if len(columns) == table.d else ()):
        whole = as_cells(cells)
        if whole.dtype == object:
            whole = whole[[isinstance(cell, Integral) for cell in whole]]
        if whole.dtype.kind not in "iuO" or not len(whole):
            continue
        low, high = int(whole.min()), int(whole.max())
        # Rounding by under a millionth of the column's range does no harm.
        if 0 < high - low < 1e6 * (max(high, -low) // EXACT_INTEGERS):
            raise ValueError(
                f"Column {at} of {name} holds whole numbers from {low} to {high}, "
                "which the precision of float64 cannot tell apart. Subtract the "
                "column's least value first."
            )


def _size_of_some(table: Table) -> float:
    """The largest magnitude in a few rows that are spread over the table."""
    some = entries(table.take(slice(0, table.n, max(1, table.n // 8))))
    return float(np.fmax.reduce(np.abs(some), initial=0))
