"""Placing rows by an affine map."""

import functools
from typing import Annotated, Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.records import record
from lowdim._core.types import Data, Floats
from lowdim._data.rows import read_table
from lowdim._data.sparse import reduce_rows, stored, with_entries
from lowdim._data.table import Table
from lowdim._kernels.algebra import moments
from lowdim._methods.base.novelty import Residual, Scorer
from lowdim._methods.base.placer import Blocking, Placer

# Up to this many axes, our kernel on all threads is quicker than BLAS.
FEW_AXES = 48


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
        if issparse(rows):
            if squares is not None:
                squares[:] = _sparse_squares(rows, mean, factors)
            return (rows @ self._weights)[:, :p] - self._place_of_mean
        if p <= FEW_AXES:
            places, rows = np.zeros((len(rows), p)), Table(rows).whole()
            moments.project(places, rows, mean, self._weights, squares, factors)
            return places
        rows = rows - mean
        places = rows @ self.encoder.T
        if squares is not None:
            if factors is not None:
                rows *= factors
            np.einsum("ij,ij->i", rows, rows, out=squares)
        return places

    def blocking(self, table: Table) -> Blocking:
        p = self.shape[1]
        if table.is_sparse:
            entries = table.values.nnz / max(table.n, 1)
            return Blocking((entries + 1) * (p / 2 + 2), least=8)
        if p <= FEW_AXES:
            return Blocking(self.encoder.size / 20, least=8)
        return super().blocking(table)

    def scorer(self, units: Floats | None) -> Scorer:
        rank = self.shape[1] + int(self.mean.any())
        return Residual(self, units, rank, self.decoder)

    def restore(self, points: Floats) -> Floats:
        return points @ self.decoder + self.mean

    @functools.cached_property
    def _weights(self) -> Floats:
        """The encoder's transpose, padded to whole vectors."""
        d, p = self.shape
        weights = np.zeros((d, p + -p % moments.PAD))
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


def _sparse_squares(rows: Any, mean: Floats, factors: Floats | None) -> Floats:
    """Each stored cell's squared deviation, and the squared means of all the others."""
    factors = np.ones(len(mean)) if factors is None else factors
    deviations = (rows.data - mean[rows.indices]) * factors[rows.indices]
    # A column without zeros leaves no cell to its mean, which may be huge.
    has_zeros = np.bincount(rows.indices, minlength=len(mean)) < rows.shape[0]
    of_zero = np.square(mean * factors * has_zeros)
    changes = reduce_rows(np.add, rows, deviations**2 - of_zero[rows.indices])
    return np.maximum(of_zero.sum() + changes, 0)
