"""Placing rows by an affine map."""

import functools
from typing import Annotated, Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.alignment import aligned_zeros
from lowdim._core.numerics.csr import Csr
from lowdim._core.records import record
from lowdim._core.types import Data, Floats
from lowdim._data.rows import read_table
from lowdim._data.sparse import stored, with_entries
from lowdim._data.table import Table
from lowdim._kernels.algebra import moments, sparse
from lowdim._methods.base.novelty import Residual, Scorer
from lowdim._methods.base.placer import Blocking, Placer


@record("linear")
class Linear(Placer):
    """y = (x − mean) @ encoder.T, and x = y @ decoder + mean."""

    mean: Annotated[Floats, "d"]
    encoder: Annotated[Floats, "p d"]
    decoder: Annotated[Floats, "p d"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.encoder.shape[1], len(self.encoder)

    @property
    def cost(self) -> float:
        return 2 * self.shape[0] + self.encoder.size / 50

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_table(
            X, min_rows=0, sparse=True, columns=columns, width=self.shape[0]
        )

    def place(self, rows: Any) -> Floats:
        return self._project(self._completed(rows))

    def place_and_measure(
        self, table: Table, units: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The places, and the rows' squared distances from the mean, in one pass."""
        factors = None if units is None else 1 / units

        def of_block(rows: Any) -> tuple[Floats, Floats]:
            squares = np.empty(rows.shape[0])
            return self._project(self._completed(rows), squares, factors), squares

        blocking = self.blocking(table)._asdict()
        places, squares = table.map(of_block, **blocking, stage="placing rows")
        return places, squares

    def _completed(self, rows: Any) -> Any:
        """The rows that the encoder applies to."""
        return self.as_seen(rows)

    def _project(
        self, rows: Any, squares: Floats | None = None, factors: Floats | None = None
    ) -> Floats:
        """Fills any `squares`, with the columns multiplied by any `factors`."""
        p, mean = self.shape[1], self.mean.astype(np.float64, copy=False)
        if not issparse(rows):
            places, rows = np.zeros((len(rows), p)), Table(rows).whole()
            moments.project(places, rows, mean, self._weights, squares, factors)
            return places
        entries = Csr.of(rows)
        if squares is not None:
            squares[:] = _sparse_squares(entries, mean, factors)
        places = np.empty((entries.n, self._weights.shape[1]))
        places = entries.astype(np.float64).times(self._weights, places, p)[:, :p]
        places -= self._place_of_mean
        return places

    def blocking(self, table: Table) -> Blocking:
        if table.is_sparse:
            entries = table.values.nnz / max(table.n, 1)
            return Blocking((entries / 8 + 2) * (self.shape[1] + 8), least=8)
        return Blocking(self.encoder.size / 20, least=8)

    def scorer(self, units: Floats | None) -> Scorer:
        rank = self.shape[1] + int(self.mean.any())
        return Residual(self, units, rank, self.decoder)

    def restore(self, points: Floats) -> Floats:
        return points @ self.decoder + self.mean

    @functools.cached_property
    def _weights(self) -> Floats:
        """The encoder's transpose, padded to whole vectors."""
        d, p = self.shape
        weights = aligned_zeros((d, p + -p % moments.PAD), np.float64)
        weights[:, :p] = self.encoder.T
        return weights

    @functools.cached_property
    def _place_of_mean(self) -> Floats:
        return self.encoder @ self.mean


def by_column(rows: Any, values: Any) -> Any:
    """A value for each column, laid out to combine with `stored(rows)`."""
    return values[rows.indices] if issparse(rows) else values


def divided(rows: Any, units: Floats) -> Any:
    """Rows of either kind, with each column in its own unit."""
    return with_entries(rows, stored(rows) / by_column(rows, units))


def _sparse_squares(rows: Csr, mean: Floats, factors: Floats | None) -> Floats:
    """Each stored cell's squared deviation, and the squared means of all the others."""
    factors = np.ones(len(mean)) if factors is None else factors

    def summed(of_zero: Floats) -> Floats:
        squares = np.full(rows.n, of_zero.sum())
        terms = np.column_stack([mean, factors, of_zero])
        sparse.add_row_squares(*rows, terms, squares)
        return np.maximum(squares, 0)

    squares = summed(of_zero := np.square(mean * factors))
    if rows.n and of_zero.sum() > 100 * squares.mean():
        # Large means cancelled. A column without zeros needs no such term.
        squares = summed(
            of_zero * (np.bincount(rows.columns, None, len(mean)) < rows.n)
        )
    return squares
