"""Placing rows by an affine map."""

import functools
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from lowdim._core.alignment import CACHE_LINE, aligned_zeros
from lowdim._core.numerics.csr import Csr
from lowdim._core.numerics.rounding import fits_float32
from lowdim._core.records import record
from lowdim._core.types import Data, Floats, Precision
from lowdim._data.rows import read_table
from lowdim._data.sparse import stored, with_entries
from lowdim._data.table import Table
from lowdim._kernels.algebra import moments, sparse
from lowdim._methods.base.novelty import Residual, Scorer
from lowdim._methods.base.placer import Blocking, Placer


class _Affine(NamedTuple):
    """As the kernel takes them: the mean as a sum of two rows, and padded weights."""

    mean: Floats
    weights: Floats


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
        return self._project(self._completed(rows), True, None)[0]

    def place_and_measure(
        self, table: Table, units: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The places, and the rows' squared distances from the mean, in one pass."""
        factors = np.ones(table.d) if units is None else 1 / units

        def measured(may_round: bool) -> Any:
            return table.map(
                lambda rows: self._project(self._completed(rows), may_round, factors),
                **self.blocking(table)._asdict(),
                stage="placing rows",
            )

        places, squares = measured(True)
        if squares.dtype == np.float32 and not fits_float32(squares.max()):
            places, squares = measured(False)
        return places, squares

    def _completed(self, rows: Any) -> Any:
        """The rows that the encoder applies to."""
        return self.as_seen(rows)

    def _project(
        self, rows: Any, may_round: bool, factors: Floats | None
    ) -> tuple[Floats, Any]:
        """The places, and with `factors` for the columns, the squared distances.

        If it `may_round`, dense float32 rows are multiplied in float32.
        """
        p = self.shape[1]
        if issparse(rows):
            entries, weights = Csr.of(rows), self._in_float64.weights
            out = np.empty((entries.n, weights.shape[1]))
            places = entries.astype(np.float64).times(weights, out, p)[:, :p]
            places -= self._place_of_mean
            if factors is None:
                return places, None
            return places, _sparse_squares(entries, self.mean, factors)
        rows = Table(rows).whole()
        is_single = may_round and rows.dtype == np.float32
        mean, weights = (is_single and self._in_float32) or self._in_float64
        places, squares = np.zeros((len(rows), p), mean.dtype), None
        if factors is not None:
            with np.errstate(over="ignore"):
                factors = factors.astype(mean.dtype, copy=False)
            squares = np.empty(len(rows), mean.dtype)
        moments.project(places, rows, mean, weights, squares, factors)
        return places, squares

    def blocking(self, table: Table) -> Blocking:
        if table.is_sparse:
            entries = table.row_entries
            return Blocking((entries / 8 + 2) * (self.shape[1] + 8), least=8)
        return Blocking(self.encoder.size / 20, least=8)

    def scorer(self, units: Floats | None) -> Scorer:
        rank = self.shape[1] + int(self.mean.any())
        return Residual(self, units, rank, self.decoder)

    def restore(self, points: Floats) -> Floats:
        return points @ self.decoder + self.mean

    @functools.cached_property
    def _in_float64(self) -> _Affine:
        return self._as_affine(np.float64)

    @functools.cached_property
    def _in_float32(self) -> _Affine | None:
        sizes = np.maximum(self.encoder.max(axis=1), -self.encoder.min(axis=1))
        is_safe = fits_float32(sizes[sizes > 0]) and fits_float32(1 + abs(self.mean))
        return self._as_affine(np.float32) if is_safe else None

    def _as_affine(self, dtype: Precision) -> _Affine:
        (d, p), line = self.shape, CACHE_LINE // np.dtype(dtype).itemsize
        mean, weights = (
            np.empty((2, d), dtype),
            aligned_zeros((d, p + -p % line), dtype),
        )
        mean[0], weights[:, :p] = self.mean, self.encoder.T
        mean[1] = self.mean - mean[0]
        return _Affine(mean, weights)

    @functools.cached_property
    def _place_of_mean(self) -> Floats:
        return self.encoder @ self.mean


def by_column(rows: Any, values: Any) -> Any:
    """A value for each column, laid out to combine with `stored(rows)`."""
    return values[rows.indices] if issparse(rows) else values


def divided(rows: Any, units: Floats) -> Any:
    """Rows of either kind, with each column in its own unit."""
    return with_entries(rows, stored(rows) / by_column(rows, units))


def _sparse_squares(rows: Csr, mean: Floats, factors: Floats) -> Floats:
    """Each stored cell's squared deviation, and the squared means of all the others."""

    def summed(of_zero: Floats) -> Floats:
        squares = np.full(rows.n, of_zero.sum())
        terms = np.column_stack([mean, factors, of_zero])
        sparse.add_row_squares(*rows, terms, squares)
        return np.maximum(squares, 0)

    squares = summed(of_zero := np.square(mean * factors))
    if rows.n and of_zero.sum() > 100 * squares.mean():
        # Large means made that sum cancel. A column without zeros needs no term for
        # them, so leave its mean out of that term.
        squares = summed(
            of_zero * (np.bincount(rows.columns, None, len(mean)) < rows.n)
        )
    return squares
