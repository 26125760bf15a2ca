"""Sparse rows less their mean, which is taken off each product and not off the rows."""

import functools
import operator
from typing import Any

import numpy as np

from lowdim._core.numerics.csr import Csr
from lowdim._core.numerics.eigen import Operator
from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.types import Floats
from lowdim._data.sparse import by_entry, dense, with_entries
from lowdim._data.table import Table

# With more than this share of its cells filled, BLAS is quicker on dense blocks.
FULL_ENOUGH = 0.05


class CentredSparse:
    """A = X − mean, for rows with the weights W. `squares` is the diagonal of AᵀWA."""

    def __init__(self, X: Any, weights: Floats, center: bool) -> None:
        self.weights, self._center = np.ascontiguousarray(weights, np.float64), center
        (n, d), total, rows = X.shape, self.weights.sum(), Csr.of(X)
        self.mean = np.zeros(d)
        counts, filled, sums, self.squares = rows.column_sums(self.weights, self.mean)
        if center:
            # Sum the offsets from a first estimate of the mean, so that a large mean
            # costs no digits.
            origin = sums / total
            *_, sums, squares = rows.column_sums(self.weights, origin)
            is_filled = (counts == n) | (total - filled <= ROUNDING * total)
            of_zeros = np.where(is_filled, 0, total - filled)
            offset = (sums - of_zeros * origin) / total
            squares = squares + of_zeros * origin**2
            self.mean, self.squares = origin + offset, squares - total * offset**2
            self.squares[self.squares <= ROUNDING * squares] = 0

        # Subtracting the mean afterwards cancels if it dwarfs the spread. That needs a
        # column without zeros, and such a column can be centred in place.
        shifts = self.mean * ((counts == n) & (total * self.mean**2 > self.squares))
        if shifts.any():
            X = with_entries(X, X.data - shifts[X.indices])
        self._matrix, self._rest = X, self.mean - shifts
        self._rows = rows._replace(values=X.data)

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
