"""The SVD of a centred table whose rows have weights.

Weighted PCA, correspondence analysis, MCA, FAMD and constrained ordination all come
down to it. They differ in how they recode the rows, and in the weights.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.numerics.eigen import Operator
from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats
from lowdim._data.sparse import with_entries
from lowdim._data.table import Table
from lowdim._methods.linear.centred_sparse import CentredSparse
from lowdim._methods.linear.principal_axes import Axes, axes_of
from lowdim._methods.linear.scatter import ByColumns, numbers_a_column

# Up to this many columns, one pass for their covariance beats a pass for each product.
FEW_COLUMNS = 500


def _unchanged(rows: Any) -> Any:
    return rows


@dataclasses.dataclass(frozen=True)
class Weighted:
    """Z = recode(table) − mean, with the covariance Zᵀ·diag(weights)·Z.

    `recode` takes a block of rows, and keeps its shape. Sparse rows stay sparse.
    """

    table: Table
    weights: Floats
    recode: Callable[[Any], Any] = _unchanged
    center: bool = True

    def axes(self, p: int, *, scale: bool = False) -> Axes:
        """The first p eigenvectors of the covariance, and the variances along them."""
        self.table.require_columns(numbers_a_column(p))
        root = np.sqrt(self.table.n - 1)
        width = self._sparse.width if self.table.is_sparse else None

        def gram(factors: Floats) -> Floats | Operator:
            factors = factors * root
            if self.table.d <= max(FEW_COLUMNS, 6 * p):
                return self.covariance * factors * factors[:, None]
            if self.table.is_sparse:
                return self._sparse.by_columns(factors)
            return lambda v: (
                self.loadings(self.scores(v * factors) * self.weights) * factors
            ).astype(v.dtype, copy=False)

        mean, squares = self.mean, self.column_variances * (self.table.n - 1)
        return axes_of(
            self.table, ByColumns(mean, squares, gram, width=width), p, scale
        )

    def copy(self) -> "Weighted":
        """The same Z, recoded once and for all in memory of its own."""
        if self.table.is_sparse:
            return Weighted(Table(self._recoded().astype(np.float64)), self.weights)
        size = 16 * self.table.n * self.table.d
        require_memory(size, "A copy of X", "Sample the rows, or drop columns.")
        rows = self.table.map(
            lambda block: self.recode(block).astype(np.float64), cost=4 * self.table.d
        )
        return Weighted(Table(rows), self.weights)

    @functools.cached_property
    def mean(self) -> Floats:
        if not self.center:
            return np.zeros(self.table.d)
        if self.table.is_sparse:
            return self._sparse.mean
        shares = self.weights / self.weights.sum()
        # Sum the offsets from one of the rows, so that a large mean costs no digits.
        origin = self.recode(self.table.take(shares.argmax()[None]))[0].astype(float)
        return origin + self._sum(lambda block, at: shares[at] @ block, origin)

    @functools.cached_property
    def column_variances(self) -> Floats:
        """With 0 for a column that varies only by the rounding of its mean."""
        total = self.weights.sum()
        if self.table.is_sparse:
            variances = self._sparse.squares
        else:
            variances = self._sum(lambda z, at: self.weights[at] @ z**2, self.mean)
        constant = is_rounding(np.sqrt(variances / total), self.mean, self.table.dtype)
        return np.where(constant, 0, variances)

    @functools.cached_property
    def covariance(self) -> Floats:
        if self.table.is_sparse:
            return self._sparse.column_products()
        roots, d = np.sqrt(self.weights)[:, None], self.table.d

        def products(block: Floats, at: slice) -> Floats:
            block *= roots[at]
            return block.T @ block

        return self._sum(products, self.mean, d * d / 200)

    def scores(self, vectors: Floats) -> Floats:
        """vectors·Zᵀ: each of the (k, d) vectors gives a score to each row."""
        if self.table.is_sparse:
            return self._sparse.scores(vectors)
        return self.table.map(
            lambda block: (self.recode(block) - self.mean) @ vectors.T,
            cost=8 * self.table.d,
        ).T

    def loadings(self, scores: Floats) -> Floats:
        """scores·Z, for (k, n) scores."""
        if self.table.is_sparse:
            return self._sparse.loadings(scores)
        return self._sum(lambda block, at: scores[:, at] @ block, self.mean)

    def _sum(
        self, task: Callable[[Floats, slice], Floats], origin: Floats, cost: float = 0
    ) -> Floats:
        """Add up a task over dense blocks, recoded and measured from an origin."""
        return self.table.reduce(
            lambda block, at: task(self.recode(block) - origin, at),
            np.add,
            cost=cost + 8 * self.table.d,
            least=64,
            stage="sums",
        )

    @functools.cached_property
    def _sparse(self) -> CentredSparse:
        return CentredSparse(self._recoded(), self.weights, self.center)

    def _recoded(self) -> Any:
        """All the sparse rows."""
        table, rows = self.table, self.table.whole()
        if self.recode is _unchanged:
            return rows
        entries = np.empty(rows.nnz)

        def fill(at: slice) -> None:
            own = slice(rows.indptr[at.start], rows.indptr[at.stop])
            entries[own] = self.recode(table.take(at)).data

        each(fill, spans(table.n, 10 * table.row_entries))
        return with_entries(rows, entries)
