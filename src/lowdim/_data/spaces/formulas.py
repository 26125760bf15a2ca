"""What a metric on vectors must say of itself.

To add a metric, subclass `Norm`, as in norms.py, or `Direct`, as in direct.py, and
enter it in `FORMULAS`. Rows are a dense block, or a CSR one if the metric has a
`sparse_order`.
"""

import dataclasses
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse

from lowdim._core.types import Bools, Floats
from lowdim._data.spaces.inverted_index import InvertedIndex
from lowdim._data.sparse import reduce_rows, stored
from lowdim._data.table import Table
from lowdim._kernels.distances import pairwise

# The Minkowski order of each of the kernel's norms.
ORDERS = {
    pairwise.EUCLIDEAN: 2,
    pairwise.SQUARES: 2,
    pairwise.MANHATTAN: 1,
    pairwise.CHEBYSHEV: np.inf,
    pairwise.ROOTS: 0.5,
}

# A table of fewer rows gets no warning that its metric may not suit it.
TELLING_ROWS = 10


@dataclasses.dataclass(frozen=True)
class Formula:
    # Whether NaN is a missing cell, and not a fault.
    skips_missing: ClassVar[bool] = False
    # Whether `review` judges each row alone, and so applies to new rows too.
    reviews_each_row: ClassVar[bool] = False
    # Whether a row's own mean is subtracted, which a sparse `lift` must leave undone.
    centres_rows: ClassVar[bool] = False
    # Whether the metric is a norm of the columns as they stand.
    is_plain: ClassVar[bool] = False
    # Whether the fit learns the columns' scales, which outliers would distort.
    standardizes: ClassVar[bool] = False
    # Whether cells are only counted, so that sparse rows must not be rescaled.
    counts_cells: ClassVar[bool] = False
    # Whether `lift` keeps a row of zeros, which lies at a right angle to unit rows.
    admits_empty: ClassVar[bool] = False

    @property
    def degree(self) -> int:
        """The power of a short length with which the distance grows."""
        return 1

    @property
    def sparse_order(self) -> float | None:
        """The order of the norm from which sparse rows get this metric, if they can."""
        return None

    def check(self, rows: Any, first_row: int) -> None:
        """Raise ValueError for rows on which the metric is undefined."""

    def review(self, table: Table) -> None:
        """Warn of rows in memory on which the metric is defined, but uninformative."""

    def lift(self, rows: Any) -> Any:
        """The rows, reduced to what the metric sees of them."""
        return rows

    def whitening(self, rows: Any, table: Table) -> Floats | None:
        """A matrix, or a diagonal, that the fit estimates and applies to all rows.

        `rows` are those that the fit keeps of the `table`.
        """
        return None

    def unit(self, scale: float) -> float:
        """The unit of the distances, if lifted rows are divided by `scale`."""
        return 1.0

    def of_sparse(self, index: InvertedIndex, lifted: Any, sums: Floats) -> Floats:
        """The distances of sparse rows, from their `sums` of Σ|a − b|^sparse_order."""
        return sums

    @property
    def averaged(self) -> "Averaging | None":
        """This metric, if a mean or median of its lifted rows stands for a row."""
        return None


class OverKnownCells(Formula):
    """A metric that leaves missing values out. missing_space.py computes it."""

    skips_missing = True

    def check(self, rows: Floats, first_row: int) -> None:
        if (blank := np.isnan(rows).all(axis=1)).any():
            raise ValueError(
                f"Row {first_row + blank.argmax()} of X is all NaN, so it has no "
                "distance to any other. Drop it."
            )


@dataclasses.dataclass(frozen=True)
class Norm(Formula):
    """A rising function of one of the kernel's norms, between lifted rows.

    Lifted rows are divided by `scale` before the kernel sees them.
    """

    norm: int = pairwise.EUCLIDEAN

    # Whether lifted rows have length 1.
    on_sphere: ClassVar[bool] = False

    @property
    def degree(self) -> int:
        return 2 if self.norm == pairwise.SQUARES else 1

    @property
    def sparse_order(self) -> float | None:
        return ORDERS[self.norm]

    def unit(self, scale: float) -> float:
        return scale**self.degree

    def finish(self, raw: Floats, scale: float) -> None:
        """Turn the kernel's output into multiples of `unit`, in place."""

    def of_sparse(self, index: InvertedIndex, lifted: Any, sums: Floats) -> Floats:
        return np.sqrt(sums, out=sums) if self.norm == pairwise.EUCLIDEAN else sums


class Averaging(Norm):
    """A norm whose lift can be undone. Under any other, prototypes are medoids."""

    @property
    def averaged(self) -> "Averaging":
        return self

    def unlift(self, lifted: Floats) -> Floats:
        """Dense rows that `lift` takes to these points, or to the nearest it can."""
        raise NotImplementedError


class Plain(Averaging):
    """A norm of the columns as they stand."""

    is_plain = True

    def unlift(self, lifted: Floats) -> Floats:
        return lifted


def all_zero(rows: Any) -> Bools:
    if issparse(rows):
        return reduce_rows(np.add, rows, rows.data != 0) == 0
    return ~rows.any(axis=1)


def require_amounts(rows: Any, first_row: int, metric: str) -> None:
    undefined = all_zero(rows) | (reduce_rows(np.minimum, rows, stored(rows)) < 0)
    refuse(undefined, first_row, metric, "all zero or negative anywhere")


def refuse(
    undefined: Any,
    first_row: int,
    metric: str,
    fault: str,
    remedy: str = "Drop them, or choose another metric.",
) -> None:
    if undefined.any():
        rows = (first_row + np.flatnonzero(undefined)).tolist()
        raise ValueError(
            f"The {metric} distance is undefined for rows that are {fault}, such as "
            f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:10]))}. {remedy}"
        )


def column_masses(table: Table) -> Floats:
    """Each column's share of the table's sum."""
    sums = table.reduce(
        lambda rows, _: rows.astype(np.float64, copy=False).sum(axis=0), np.add, cost=0
    )
    return sums / sums.sum()


def inverse_roots(masses: Floats) -> Floats:
    return np.divide(1, np.sqrt(masses), out=np.zeros_like(masses), where=masses > 0)
