"""The metrics that are a norm between transformed rows."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse

from lowdim._core.machine import require_memory
from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.types import Floats
from lowdim._core.warnings import warn
from lowdim._data.rows import first_cell
from lowdim._data.spaces.formulas import (
    TELLING_ROWS,
    Averaging,
    column_masses,
    inverse_roots,
    refuse,
    require_amounts,
)
from lowdim._data.spaces.keys import first_equal
from lowdim._data.sparse import by_entry, reduce_rows, stored, with_entries
from lowdim._data.table import Table
from lowdim._kernels.distances import pairwise

# The mean radius.
EARTH_RADIUS_KM = 6371.0088

# A covariance from a sample takes so many rows for each column.
ROWS_A_COLUMN = 10
# A direction with less than this share of the largest variance is only rounding.
FLAT = 1e-12
# With more directions than this share of the rows, whitening evens out all distances.
MOST_DIRECTIONS = 0.8


@dataclasses.dataclass(frozen=True)
class Cosine(Averaging):
    """1 − cos θ is half the squared distance between unit vectors."""

    norm: int = pairwise.SQUARES
    on_sphere: ClassVar[bool] = True
    admits_empty: ClassVar[bool] = True

    def review(self, table: Table) -> None:
        if table.d == 1:
            _warn_of_two_values("cosine", "one column")

    def lift(self, rows: Any) -> Any:
        if not issparse(rows):
            pairwise.normalize(lifted := rows.astype(np.float64, "C"))
            return lifted
        # Dividing by the largest entry first keeps the squares from overflowing.
        peaks = reduce_rows(np.maximum, rows, np.abs(rows.data))
        values = rows.data / by_entry(rows, np.where(peaks > 0, peaks, 1))
        lengths = np.sqrt(reduce_rows(np.add, rows, values * values).clip(min=1))
        return with_entries(rows, values / by_entry(rows, lengths))

    def unlift(self, lifted: Floats) -> Floats:
        return lifted

    def unit(self, scale: float) -> float:
        return scale**2 / 2


class Correlation(Cosine):
    """The cosine of centred rows.

    Centring would fill sparse rows in, so their lift only scales them, and their
    space takes the means out of each distance.
    """

    centres_rows = True
    admits_empty = False

    def check(self, rows: Any, first_row: int) -> None:
        values = stored(rows)
        low, high = (reduce_rows(f, rows, values) for f in (np.minimum, np.maximum))
        if issparse(rows):
            has_zeros = np.diff(rows.indptr) < rows.shape[1]
            low[has_zeros & (low > 0)] = high[has_zeros & (high < 0)] = 0
        constant = is_rounding((high - low) / 2, high, values.dtype)
        refuse(constant, first_row, "correlation", "constant")

    def review(self, table: Table) -> None:
        if table.d == 2:
            _warn_of_two_values("correlation", "two columns")

    def lift(self, rows: Any) -> Any:
        means = reduce_rows(np.add, rows, stored(rows)) / rows.shape[1]
        offsets = stored(rows) - by_entry(rows, means)
        if not issparse(rows):
            return super().lift(offsets)
        n_zeros = rows.shape[1] - np.diff(rows.indptr)
        squares = reduce_rows(np.add, rows, offsets**2) + n_zeros * means**2
        return with_entries(rows, rows.data / by_entry(rows, np.sqrt(squares)))


class Haversine(Averaging):
    """The arc over the chord between two points of the unit sphere."""

    on_sphere = True
    sparse_order = None

    def check(self, rows: Floats, first_row: int) -> None:
        need = (
            "The haversine metric takes two columns, latitude and longitude in degrees"
        )
        if rows.shape[1] != 2:
            raise ValueError(f"{need}, but X has {rows.shape[1]}.")
        if (outside := np.abs(rows) > (90, 360)).any():
            row, column = first_cell(rows, outside)
            raise ValueError(
                f"{need}, but row {first_row + row} has a "
                f"{('latitude', 'longitude')[column]} of {rows[row, column]:g}. "
                "Are the columns swapped?"
            )

    def review(self, table: Table) -> None:
        latitude, longitude = np.abs(table.values).max(axis=0, initial=0)
        if table.n >= TELLING_ROWS and latitude <= np.pi / 2 and 1 < longitude <= np.pi:
            warn(
                "Every latitude is within ±π/2 and every longitude within ±π, but the "
                "haversine metric takes degrees. If these are radians, pass "
                "np.degrees(X)."
            )

    def lift(self, rows: Floats) -> Floats:
        latitude, longitude = np.radians(rows.T, dtype=np.float64)
        ring = np.cos(latitude)
        axes = (ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude))
        return np.column_stack(axes)

    def unlift(self, lifted: Floats) -> Floats:
        x, y, z = lifted.T
        angles = np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)
        return np.degrees(np.column_stack(angles))

    def unit(self, scale: float) -> float:
        return EARTH_RADIUS_KM * scale

    def finish(self, raw: Floats, scale: float) -> None:
        raw *= scale / 2
        np.arcsin(np.minimum(raw, 1, out=raw), out=raw)
        raw *= 2 / scale


class Standardized(Averaging):
    """A column whose spread is only rounding is ignored, like a constant one."""

    standardizes = True

    def unlift(self, lifted: Floats) -> Floats:
        return lifted

    def whitening(self, rows: Any, table: Table) -> Floats:
        n, d = rows.shape
        require_scales(d)
        if issparse(rows):
            first = np.bincount(rows.indices, rows.data, d) / n
            offsets = rows.data - first[rows.indices]
            squares = np.bincount(rows.indices, offsets**2, d)
            squares += (n - np.bincount(rows.indices, minlength=d)) * first**2
            spread = np.sqrt(squares / max(1, n - 1))
        else:
            first = rows[0].astype(np.float64)
            spread = (rows - first).std(axis=0, ddof=n > 1)
        varies = ~is_rounding(spread, first, rows.dtype)
        return np.divide(1, spread, out=np.zeros_like(spread), where=varies)


class Mahalanobis(Standardized):
    """Directions in which the training rows do not vary are ignored."""

    sparse_order = None

    def whitening(self, rows: Floats, table: Table) -> Floats:
        d = rows.shape[1]
        if len(rows) < min(2 * d, table.n):  # Too few landmarks to show a covariance.
            rows = table.take(slice(0, table.n, max(1, table.n // (ROWS_A_COLUMN * d))))
        # Standardising first keeps a column in small units from passing for noise.
        standardize = super().whitening(rows, table)
        shifted = (rows - rows[0].astype(np.float64)) * standardize
        if len(rows) > d:
            variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(shifted.T)))
        else:
            axes, lengths, _ = np.linalg.svd((shifted - shifted.mean(axis=0)).T, False)
            variances = lengths**2 / max(1, len(rows) - 1)
        varies = variances > FLAT * variances.max()
        if 1 < varies.sum() >= len(np.unique(first_equal(rows))) - 1:
            raise ValueError(
                f"X has too few rows for the Mahalanobis distance: {len(rows):,} rows "
                f"of {d:,} columns would all be equally far apart. Use 'seuclidean', "
                "or first reduce X to a few columns with pca."
            )
        if TELLING_ROWS <= varies.sum() > MOST_DIRECTIONS * len(rows):
            warn(
                f"{len(rows):,} rows are few for the Mahalanobis distance in {d:,} "
                "columns, so all are nearly equally far apart. Use 'seuclidean', or "
                "first reduce X to a few columns with pca."
            )
        return (
            axes.T * standardize / np.sqrt(np.where(varies, variances, np.inf))[:, None]
        )


class Hellinger(Averaging):
    """Euclidean between the roots of the rows' shares."""

    on_sphere = True

    def check(self, rows: Any, first_row: int) -> None:
        require_amounts(rows, first_row, "Hellinger")

    def lift(self, rows: Any) -> Any:
        return with_entries(rows, np.sqrt(stored(profiles(rows))))

    def unlift(self, lifted: Floats) -> Floats:
        return lifted**2


class ChiSquare(Averaging):
    """Euclidean between the rows' shares, with rare columns weighing more.

    A column that the training table never has is ignored.
    """

    def check(self, rows: Any, first_row: int) -> None:
        require_amounts(rows, first_row, "chi-square")

    def lift(self, rows: Any) -> Any:
        return profiles(rows)

    def unlift(self, lifted: Floats) -> Floats:
        return np.maximum(lifted, 0)

    def whitening(self, rows: Any, table: Table) -> Floats:
        require_scales(table.d)
        return inverse_roots(column_masses(table))


class Aitchison(Averaging):
    """Euclidean between the centred log-ratios."""

    sparse_order = None

    def check(self, rows: Floats, first_row: int) -> None:
        remedy = "Add a pseudocount to counts, as in X + 0.5, or use 'hellinger'."
        refuse((rows < 0).any(axis=1), first_row, "Aitchison", "negative anywhere")
        refuse(~rows.all(axis=1), first_row, "Aitchison", "zero anywhere", remedy)

    def lift(self, rows: Floats) -> Floats:
        logarithms = np.log(rows, dtype=np.float64)
        return logarithms - logarithms.mean(axis=1, keepdims=True)

    def unlift(self, lifted: Floats) -> Floats:
        return profiles(np.exp(lifted - lifted.max(axis=1, keepdims=True)))


def profiles(rows: Any) -> Any:
    """Each row, divided by its sum."""
    sums = reduce_rows(np.add, rows, stored(rows))
    return with_entries(rows, stored(rows) / by_entry(rows, sums))


def require_scales(d: int) -> None:
    """A fit holds several float64 numbers for each column, even of sparse rows."""
    job = f"A scale for each of {d:,} columns"
    require_memory(48 * d, job, "Drop the empty columns, or choose another metric.")


def _warn_of_two_values(metric: str, columns: str) -> None:
    warn(
        f"Between rows of {columns}, the {metric} distance is always 0 or 2. Choose "
        "another metric, or check that the rows of X are the samples."
    )
