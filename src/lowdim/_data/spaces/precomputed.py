"""The space of rows that are known only by their distances."""

import dataclasses
import functools
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import issparse

from lowdim._core.numerics.norms import power_of_two
from lowdim._core.records import record
from lowdim._core.types import Data, Floats, Ints, Precision
from lowdim._data.graphs import read_edges
from lowdim._data.matrices import FOR_MISSING_PAIRS, refuse_negative
from lowdim._data.rows import read_table
from lowdim._data.spaces.keys import Keys, first_equal, first_of_each, number_keys
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table

# In a wider sparse row, a single absent distance is taken for a 0 that was not stored.
MANY_COLUMNS = 20

# A row's fingerprint is the mean of about so many of its distances.
FINGERPRINT_COLUMNS = 64


def matrix_space(
    table: Table, largest: float, *, missing: bool, complete: bool
) -> "MatrixSpace":
    # A unit of 1 lets the spectral methods read the caller's matrix where it lies.
    unit = 1.0 if 2**-6 < largest < 2**16 else power_of_two(largest)
    return MatrixSpace(
        unit=unit,
        columns=np.arange(table.n),
        width=table.n,
        missing=missing,
        complete=complete,
        square=table.values,
    )


@record("matrix_space")
class MatrixSpace(Space):
    """A new row is its distances to all N training rows, of which `columns` are used.

    `missing` admits NaN in new rows. `square`, the training matrix, is held only
    during a fit, and `complete` says that it has no NaN. Afterwards, `fingerprints`
    tell a training row from another that is at distance 0 from it.
    """

    columns: Annotated[Ints, "m < width"]
    width: int
    missing: bool = False
    complete: bool = True
    square: Annotated[Floats | None, "training training"] = None
    fingerprints: Annotated[Floats | None, "m"] = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns), self.width

    @property
    def cost(self) -> float:
        return self.width + 2 * len(self)

    @property
    def takes_edges(self) -> bool:
        return True

    @property
    def keeps_distances(self) -> bool:
        return self.square is not None

    def read_edges(self, X: Data) -> Table:
        """New rows as a sparse matrix of edges, or as dense if none is left out."""
        edges = read_edges(X, self.width, self.columns)
        least = self.width - (self.width > MANY_COLUMNS)
        is_complete = edges.n and np.diff(edges.values.indptr).min() >= least
        return Table(edges.values.toarray()) if is_complete else edges

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        if issparse(X) and not (table := self.read_edges(X)).is_sparse:
            return table
        table = read_table(
            X,
            min_rows=0,
            columns=columns,
            width=self.width,
            missing=self.missing,
            remedy=FOR_MISSING_PAIRS,
        )
        return table.checked(refuse_negative).checked(self._refuse_unknown_rows)

    def subset(self, indices: Ints) -> Self:
        prints = None if self.fingerprints is None else self.fingerprints[indices]
        return dataclasses.replace(
            self, columns=self.columns[indices], fingerprints=prints
        )

    def detached(self) -> Self:
        return dataclasses.replace(
            self, square=None, fingerprints=self.own_fingerprints()
        )

    def own_rows(self, indices: Ints) -> Floats:
        assert self.square is not None
        return self.square[self.columns[indices]]

    def twins(self) -> Ints:
        return first_of_each(first_equal(self.square)[self.columns])

    @functools.cached_property
    def keys(self) -> Keys:
        return number_keys(self.columns)

    def as_compared(self, rows: Any) -> Floats:
        return np.nan_to_num(np.divide(rows, self.unit, dtype=np.float64), nan=-1)

    def own_fingerprints(self) -> Floats | None:
        if self.square is None:
            return self.fingerprints
        return self.fingerprints_of(self.square, self.columns)

    def fingerprints_of(self, rows: Floats, some: Ints | slice = slice(None)) -> Floats:
        """Each row's mean distance to a fixed sample of the training rows."""
        step = max(1, self.width // FINGERPRINT_COLUMNS)
        return np.abs(self.as_compared(rows[some, ::step])).mean(axis=1)

    def distances(self, rows: Any, dtype: Precision) -> Floats:
        out = np.empty((len(rows), len(self)), dtype)
        np.multiply(
            rows.take(self.columns, axis=1), 1 / self.unit, out, dtype=np.float64
        )
        np.maximum(out, 0, out=out)
        return np.fmax(out, -1, out=out) if self.missing else out

    def matrix(self, dtype: Precision) -> Floats:
        square = self.square
        assert square is not None
        as_it_lies = self.unit == 1 and self.complete and square.dtype == dtype
        as_it_lies = as_it_lies and not square.diagonal().any()
        if as_it_lies and np.array_equal(self.columns, np.arange(self.width)):
            return square  # Read-only, as every array of a record is.
        return super().matrix(dtype)

    def _refuse_unknown_rows(self, block: Floats, first_row: int) -> None:
        if (
            self.missing
            and (unknown := np.isnan(block[:, self.columns]).all(axis=1)).any()
        ):
            raise ValueError(
                f"Row {first_row + unknown.argmax()} of X has no known distance to a "
                "mapped row, so it cannot be placed. Drop it."
            )
