"""Sparse rows less their mean, which is taken off each product and not off the rows."""

import functools
import operator
from typing import Any

import numpy as np

from lowdim._core.numerics.csr import Csr
from lowdim._core.numerics.eigen import WIDTH, Operator
from lowdim._core.types import Floats
from lowdim._data.sparse import by_entry, dense, with_entries
from lowdim._data.table import Table

# With more than this share of its cells filled, BLAS is quicker on dense blocks.
FULL_ENOUGH = 0.05
# With more entries than this in a column, the products take most of a solver's time.
LONG_COLUMNS = 120


class CentredSparse:
    """A = X − mean, for rows with the weights W. `squares` is the diagonal of AᵀWA."""

    def __init__(self, X: Any, weights: Floats, center: bool) -> None:
        self.weights, self._center = np.ascontiguousarray(weights, np.float64), center
        d, total, rows = X.shape[1], self.weights.sum(), Csr.of(X)
        if center:
            origin, offset, self.squares, is_full = rows.column_moments(self.weights, d)
            self.mean = origin + offset
        else:
            self.mean, is_full = np.zeros(d), np.zeros(d, bool)
            self.squares = rows.column_sums(self.weights, self.mean)[3]

        # Subtracting the mean afterwards cancels if it dwarfs the spread. That needs a
        # column without zeros, and such a column can be centred in place.
        shifts = self.mean * (is_full & (total * self.mean**2 > self.squares))
        if shifts.any():
            X = with_entries(X, X.data - shifts[X.indices])
        self._matrix, self._rest = X, self.mean - shifts
        self._rows = rows._replace(values=X.data)

    @property
    def width(self) -> int | None:
        """How many vectors an eigensolver should take at once, or None for its choice.

        A product takes as long for few as for `WIDTH`, but the solver's own work on
        them takes less.
        """
        side = min(self._matrix.shape)
        return WIDTH if self._matrix.nnz > LONG_COLUMNS * side else None

    def scores(self, vectors: Floats) -> Floats:
        """vectors·Aᵀ."""
        return self._rows.scores(vectors) - (vectors @ self._rest)[:, None]

    def loadings(self, scores: Floats) -> Floats:
        """scores·A."""
        images = self._columns.scores(scores)
        if self._center:
            images -= np.outer(scores.sum(axis=1), self._rest)
        return images

    def by_columns(self, factors: Floats) -> Operator:
        """The product with AᵀWA, after the columns of A are multiplied by `factors`."""
        return lambda v: self._rows.scatter_product(
            v, self.weights, self._rest, factors
        )

    def by_rows(self, factors: Floats) -> Operator:
        """The same for AAᵀ. The weights must be equal."""
        n, squares = self._rows.n, factors**2

        def centred(u: Floats) -> Floats:
            return u - u.mean(axis=1, keepdims=True) if self._center else u

        return lambda u: centred(
            self._columns.scatter_product(centred(u), squares, np.zeros(n), np.ones(n))
        )

    def column_products(self) -> Floats:
        """AᵀWA itself."""
        roots, (n, d) = np.sqrt(self.weights), self._matrix.shape

        def products(block: Any, at: slice) -> Floats:
            block = with_entries(block, block.data * by_entry(block, roots[at]))
            if block.nnz > FULL_ENOUGH * block.shape[0] * d:
                block = block.toarray()
            return dense(block.T @ block)

        matrix = Table(self._matrix).reduce(
            products, operator.iadd, cost=20 * self._matrix.nnz / n, least=max(64, d)
        )
        return matrix - self.weights.sum() * np.outer(self._rest, self._rest)

    def row_products(self, factors: Floats) -> Floats:
        """The matrix of `by_rows`."""
        X = self._matrix
        X = with_entries(X, X.data * factors[X.indices])
        matrix = dense(X @ X.T)
        if self._center:
            matrix -= matrix.mean(axis=0)
            matrix -= matrix.mean(axis=1, keepdims=True)
        return matrix

    @functools.cached_property
    def _columns(self) -> Csr:
        return self._rows.transposed(len(self.mean))
