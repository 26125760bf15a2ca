"""Square matrices that have an entry for each pair of rows."""

import dataclasses
import math
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.machine import require_memory
from lowdim._core.numerics.rounding import FLOAT32_ROUNDING
from lowdim._core.threads import each, spans
from lowdim._core.types import Data, Floats
from lowdim._data import frames
from lowdim._data.matching import label_order, positions, row_order
from lowdim._data.rows import as_array, entries, first_cell, read_table
from lowdim._data.sparse import dense
from lowdim._data.table import Table
from lowdim._kernels.algebra import matrices

FOR_MISSING_PAIRS = (
    "Give that pair a finite value. Among distances, sammon, metric_mds and "
    "nonmetric_mds also take NaN for a missing pair."
)

# A diagonal entry may be this share of the largest: the square root of rounding error.
DIAGONAL = 2e-3


def read_square(D: Data, *, name: str = "X", missing: bool = False) -> Table:
    """A symmetric matrix, given square or condensed, as a C-contiguous Table."""
    D = aligned_columns(D, name)
    if not (frames.is_frame(D) or issparse(D) or hasattr(D, "dask")):
        D = as_array(D, name)
        D = _expand(D, name) if D.ndim == 1 else D
    # One triangle may be blank.
    table = read_table(D, name=name, missing=True, remedy=FOR_MISSING_PAIRS)
    if not table.in_memory:
        raise TypeError(
            f"A precomputed {name} must be in memory, not a Dask array. Compute it, "
            "or pass the rows themselves and name a metric."
        )
    if table.n != table.d:
        raise ValueError(
            f"{name} must have a row and a column for each sample, or be condensed, "
            f"but has shape {table.values.shape}. To pass vectors, name their metric."
        )
    matrix = table.values
    # Being symmetric, a matrix in Fortran order can be read as it lies.
    matrix = Table(matrix.T if matrix.flags.f_contiguous else matrix).whole()

    low, high, complete = extent(matrix)
    if lopsided := _asymmetry(matrix, tolerance(max(high, -low))):
        matrix = _mirrored(matrix, *lopsided, name)
    if not (complete or missing):
        # This raises an error that names the first remaining NaN.
        read_table(matrix, name=name, remedy=FOR_MISSING_PAIRS)
    return dataclasses.replace(table, values=matrix)


def looks_like_distances(table: Table) -> bool:
    """Whether a sample of the rows is symmetric and not negative, with a 0 diagonal."""
    if table.n != table.d or table.n < 3 or not table.in_memory:
        return False
    some = np.arange(0, table.n, math.ceil(table.n / 64))
    rows, columns = (
        np.nan_to_num(dense(side)).astype(np.float64)
        for side in (table.values[some], table.values[:, some].T)
    )
    largest, diagonal = rows.max(), rows[np.arange(len(some)), some]
    flaw = max(-rows.min(), np.abs(rows - columns).max())
    is_hollow = np.abs(diagonal).max() <= DIAGONAL * largest
    return bool(largest > 0 and is_hollow and flaw <= tolerance(largest))


def refuse_distances_as_rows(table: Table) -> None:
    """For a caller who named no metric, and so has not said what X is."""
    if looks_like_distances(table):
        raise ValueError(
            "X is square and symmetric, with zeros on its diagonal, as a matrix of "
            "distances is. If it is one, pass metric='precomputed'. To take its rows "
            "for vectors, pass metric='euclidean'."
        )


def aligned_columns(D: Data, name: str) -> Any:
    """A square frame, with its columns in the order of its rows.

    R respells some column names. Those go by position, and symmetry is their check.
    """
    D = frames.native_table(D, name)
    if not frames.is_instance(D, "pandas", "DataFrame"):
        return D
    order = positions(D.columns.tolist(), D.index.tolist())
    plain = np.arange(D.shape[1])
    is_permutation = np.array_equal(np.sort(order), plain) and np.any(order != plain)
    return frames.take_columns(D, order.tolist()) if is_permutation else D


def tolerance(largest: float) -> float:
    """The size up to which a flaw in a matrix is put down to rounding.

    1 − similarity has the rounding of numbers near 1, however small it comes out.
    """
    return max(
        20 * FLOAT32_ROUNDING * largest, min(4 * FLOAT32_ROUNDING, 1e-3 * largest)
    )


def _asymmetry(matrix: Floats, allowed: float) -> tuple[int, int] | None:
    """The pair whose two entries differ most, if that is by more than is allowed."""
    blocks = spans(len(matrix), len(matrix), 16)
    difference, i, j = max(
        each(lambda b: matrices.worst_asymmetry(matrix, b.start, b.stop), blocks)
    )
    return (j, i) if difference > allowed else None


def _mirrored(matrix: Floats, i: int, j: int, name: str) -> Floats:
    """The whole of a matrix that gives each pair once, with 0 or NaN across from it."""
    require_memory(2 * matrix.nbytes, f"The whole of {name}", "Use fewer rows.")
    filled = np.abs(matrix) > 0
    np.fill_diagonal(filled, False)
    if (filled & filled.T).any():
        remedy = (
            "Average it with its transpose."
            if filled[i, j] and filled[j, i]
            else f"If one is only a blank, pass np.fmax({name}, {name}.T)."
        )
        raise ValueError(
            f"{name} is not symmetric: at worst, the pair ({i}, {j}) has both "
            f"{matrix[i, j]:g} and {matrix[j, i]:g}. {remedy}"
        )
    whole = np.where(filled, matrix, matrix.T)
    # Where NaN faces 0, the one that fills the blank triangle is no measurement.
    merge = np.fmax if np.isnan(matrix.T[filled]).all() else np.maximum
    whole = np.ascontiguousarray(merge(whole, whole.T))
    np.fill_diagonal(whole, np.nan_to_num(whole.diagonal()))
    return whole


def read_pairs(
    D: Data, *, name: str = "X", missing: bool = False, hollow: bool = True
) -> tuple[Table, float, bool]:
    """Distances or weights, their largest entry, and whether none is NaN."""
    table = read_square(D, name=name, missing=missing)
    matrix = table.values
    low, high, complete = extent(matrix)
    if low < -tolerance(high):
        i, j = np.unravel_index(np.nanargmin(matrix), matrix.shape)
        raise ValueError(
            f"{name} has negative entries: at worst, {low:g} for the pair ({i}, {j}). "
            "Only values of 0 or more are allowed."
        )
    diagonal = np.nan_to_num(matrix.diagonal())
    if hollow and diagonal[at := int(diagonal.argmax())] > DIAGONAL * high:
        raise ValueError(
            f"{name} must be 0 on its diagonal, but the pair ({at}, {at}) has "
            f"{diagonal[at]:g}. If these are similarities, turn them into distances, "
            "or pass metric='affinity' to tsne, multiscale_sne, laplacian_eigenmaps or "
            "diffusion_map."
        )
    return table, high, complete


def extent(matrix: Floats) -> tuple[float, float, bool]:
    """The least and the greatest of 0 and the entries, and whether none is NaN."""

    def of_block(rows: slice) -> tuple[float, float, bool]:
        low, high, complete = matrices.extremes(matrix[rows].ravel())
        if not complete:
            low, high, _ = matrices.extremes(np.nan_to_num(matrix[rows]).ravel())
        return low, high, complete

    lows, highs, complete = zip(
        *each(of_block, spans(len(matrix), len(matrix))), strict=True
    )
    return min(lows), max(highs), all(complete)


def refuse_negative(block: Any, first_row: int) -> None:
    values = np.nan_to_num(entries(block))
    if (negative := values < -tolerance(values.max(initial=0))).any():
        row, column = first_cell(block, negative)
        raise ValueError(
            f"X has a negative distance at row {first_row + row}, column {column}. "
            "Only values of 0 or more are allowed."
        )


def _expand(condensed: Any, name: str) -> Floats:
    from scipy.spatial.distance import squareform

    n = (1 + math.isqrt(1 + 8 * len(condensed))) // 2
    if n * (n - 1) // 2 != len(condensed):
        raise ValueError(
            f"A condensed {name} has N(N − 1)/2 entries, as SciPy's pdist gives, and "
            f"no N gives {len(condensed)}. Pass one entry a pair, or a square matrix."
        )
    require_memory(
        n * n * condensed.itemsize, f"The square form of {name}", "Use fewer rows."
    )
    return squareform(condensed, checks=False)


def read_weights(weights: Data, rows: Table) -> Floats:
    """A square float64 copy, scaled so that the largest is near 1. NaN counts as 0."""
    table, _, _ = read_pairs(weights, name="weights", missing=True, hollow=False)
    if table.n != rows.n:
        raise ValueError(f"weights has entries for {table.n} rows, but X has {rows.n}.")
    square = np.fmax(table.values, 0, dtype=np.float64)
    if table.index is None and rows.index is None and table.columns and rows.columns:
        # Without an index, as in polars, a square frame's columns name its rows.
        order = label_order(table.columns, rows.columns, "weights", "columns")
    else:
        order = row_order(table, rows, "weights")
    if order is not None:
        square = square[np.ix_(order, order)]
    np.fill_diagonal(square, 0)
    square /= 2.0 ** math.frexp(square.max())[1]
    return square
