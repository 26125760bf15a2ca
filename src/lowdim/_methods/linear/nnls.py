"""Placing rows by non-negative least squares (NNLS), or by its like under KL."""

import functools
from typing import Annotated, Any, Literal

import numpy as np
from scipy.sparse import issparse

from lowdim._core.records import record
from lowdim._core.types import Data, Floats
from lowdim._data.rows import entries
from lowdim._data.table import Table
from lowdim._kernels.learning import factors, nnls
from lowdim._methods.base.novelty import Residual, Scorer
from lowdim._methods.base.placer import Blocking, Placer
from lowdim._methods.linear.nmf_rows import (
    Sparse,
    as_factor,
    read_nonnegative,
    split_missing,
)
from lowdim._methods.linear.placer import Linear

# Coordinate sweeps find most of a row's zeros, more cheaply than the exact method.
SWEEPS = 6


@record("mixture")
class NNLS(Placer):
    """y ≥ 0 has the least loss between x and y @ parts, over x's known entries."""

    parts: Annotated[Floats, "p d"]
    loss: Literal["frobenius", "kl"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.parts.shape[1], len(self.parts)

    @property
    def cost(self) -> float:
        return 2 * self.shape[0] + self.parts.size / 50

    def blocking(self, table: Table) -> Blocking:
        p, stored = self.shape[1], table.row_entries
        per_entry = 1 + p / 8 if self.loss == "frobenius" else 100 + p * p
        return Blocking(50 + 8 * p * p + per_entry * stored, least=8)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_nonnegative(X, min_rows=0, columns=columns, width=self.shape[0])

    def place(self, rows: Any) -> Floats:
        rows, missing = split_missing(rows)
        if self.loss == "kl":
            return self._by_divergence(rows, missing)
        weights = np.zeros((rows.shape[0], self.shape[1]))
        self._by_squares(weights, rows, missing, SWEEPS)
        return weights

    def place_and_measure(self, rows: Any) -> tuple[Floats, Floats]:
        """Also Σ(x − y @ parts)² and Σx² for the block, spread evenly over its rows."""
        rows, missing = split_missing(rows)
        n = rows.shape[0]
        if self.loss == "kl":
            weights = self._by_divergence(rows, missing)
            change = self._by_squares(weights, rows, missing, 0)
        else:
            weights = np.zeros((n, self.shape[1]))
            change = self._by_squares(weights, rows, missing, SWEEPS)
        values = entries(rows)
        squares = np.einsum("i,i", values, values, dtype=np.float64)
        return weights, np.tile([(squares + change) / n, squares / n], (n, 1))

    def scorer(self, units: Floats | None) -> Scorer:
        return Residual(self, units, rank=self.shape[1], axes=self.parts)

    def restore(self, points: Floats) -> Floats:
        return points @ self.parts

    def _by_squares(
        self, weights: Floats, rows: Any, missing: Sparse, sweeps: int
    ) -> float:
        if issparse(rows):
            stored = Sparse.of(rows.astype(np.float64, copy=False))
            targets: Floats = np.empty((len(weights), self._factor.shape[1]))
            stored.times(self._factor, targets)
        else:
            targets = self._products.place(rows.astype(np.float64, copy=False))
        return nnls.solve(
            weights, targets, self._gram, self._factor, *missing[1:], sweeps, sweeps > 0
        )

    def _by_divergence(self, rows: Any, missing: Sparse) -> Floats:
        values, columns, starts = Sparse.where(rows, entries(rows) > 0)
        weights = np.zeros((rows.shape[0], self.shape[1]))
        sums = missing.known_sums(self._factor, self._totals)
        nnls.solve_divergence(
            weights, values.astype(np.float64), columns, starts, self._factor, sums
        )
        return weights

    @functools.cached_property
    def _factor(self) -> Floats:
        return as_factor(self.parts.T, np.float64)

    @functools.cached_property
    def _gram(self) -> Floats:
        gram = np.zeros((self.shape[1],) * 2)
        factors.add_gram(gram, self._factor)
        return gram

    @functools.cached_property
    def _totals(self) -> Floats:
        return self._factor.sum(axis=0)

    @functools.cached_property
    def _products(self) -> Linear:
        return Linear(
            mean=np.zeros(self.shape[0]), encoder=self.parts, decoder=self.parts
        )

    def _is_consistent(self) -> bool:
        return self.parts.size > 0 and self.parts.min() >= 0
