"""The SVD of a centred table whose rows have weights.

Weighted PCA, correspondence analysis, MCA, FAMD and constrained ordination all come
down to it. They differ in how they recode the rows, and in the weights.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from lowdim._core.machine import require_memory
from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.types import Floats
from lowdim._data.sparse import by_entry, dense, stored, with_entries
from lowdim._data.table import Table
from lowdim._methods.linear.principal_axes import Axes, axes_of
from lowdim._methods.linear.scatter import ByColumns

# Up to this many columns, one pass for their covariance beats a pass for each product.
FEW_COLUMNS = 500

# A search for the number of axes starts with this many, and asks for more if need be.
FIRST_AXES = 16

# With more than this share of its cells filled, BLAS is quicker on dense blocks.
FULL_ENOUGH = 0.05

# Lanczos holds about this many vectors: a basis of 64, their images, and a restart.
LANCZOS_VECTORS = 160


class _Sparse(NamedTuple):
    """The centred table is `rows` − `rest`, and the second is taken off products."""

    rows: Any
    rest: Floats


@dataclasses.dataclass(frozen=True)
class Weighted:
    """Z = recode(table) − mean, with the covariance Zᵀ·diag(weights)·Z.

    `recode` takes a block of rows, and keeps its shape. Sparse rows stay sparse.
    """

    table: Table
    weights: Floats
    recode: Callable[[Any], Any] = lambda rows: rows
    center: bool = True

    def axes(self, p: int, *, scale: bool = False) -> Axes:
        """The first p eigenvectors of the covariance, and the variances along them."""
        require_room_for_axes(self.table, p)
        size, mean = self.table.n - 1, self.mean
        squares = self.column_variances * size
        if self.table.d <= max(FEW_COLUMNS, 12 * p):
            matrix = self.covariance * size
            scatter = ByColumns(mean, squares, lambda v: v @ matrix, matrix)
        else:
            weights = self.weights * size
            scatter = ByColumns(
                mean, squares, lambda v: self.loadings(self.scores(v) * weights)
            )
        return axes_of(self.table, scatter, p, scale)

    def axes_explaining(self, share: float, *, scale: bool = False) -> Axes:
        """The fewest axes that hold this share of the variance."""
        p, most = FIRST_AXES, min(self.table.n, self.table.d)
        while True:
            axes = self.axes(min(p, most), scale=scale)
            kept = axes.variances.cumsum() >= share * axes.total_variance * (1 - 1e-13)
            if kept.any() or p >= most:
                count = kept.argmax() + 1 if kept.any() else most
                return axes._replace(
                    components=axes.components[:count], variances=axes.variances[:count]
                )
            p *= 4

    def copy(self) -> "Weighted":
        """The same Z, recoded once and for all in memory of its own."""
        if self.table.is_sparse:
            return Weighted(Table(self._recoded.copy()), self.weights)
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
        shares = self.weights / self.weights.sum()
        if self.table.is_sparse:
            return shares @ self._recoded
        # Measured from a row of their own, the sums survive any offset.
        origin = self.recode(self.table.take(shares.argmax()[None]))[0].astype(float)
        return origin + self._sum(lambda block, at: shares[at] @ block, origin)

    @functools.cached_property
    def column_variances(self) -> Floats:
        """With 0 for a column that varies only by the rounding of its mean."""
        total = self.weights.sum()
        if self.table.is_sparse:
            rows, rest = self._sparse
            squares = Table(rows).reduce(
                lambda z, at: self.weights[at] @ with_entries(z, z.data**2),
                np.add,
                cost=4 * rows.nnz / self.table.n,
                least=self.table.d // 4 + 1,  # A block must outweigh its sums.
            )
            variances = np.maximum(squares - total * rest**2, 0)
            # That difference is only as precise as its terms.
            variances[variances <= 1e-13 * total * rest**2] = 0
        else:
            variances = self._sum(lambda z, at: self.weights[at] @ z**2, self.mean)
        constant = is_rounding(np.sqrt(variances / total), self.mean, self.table.dtype)
        return np.where(constant, 0, variances)

    @functools.cached_property
    def covariance(self) -> Floats:
        roots = np.sqrt(self.weights)

        def products(block: Any, at: slice) -> Any:
            block = with_entries(block, stored(block) * by_entry(block, roots[at]))
            if issparse(block) and block.nnz > FULL_ENOUGH * np.prod(block.shape):
                block = block.toarray()
            return dense(block.T @ block)

        if not self.table.is_sparse:
            return self._sum(products, self.mean, self.table.d**2 / 200)
        rows, rest = self._sparse
        matrix = Table(rows).reduce(
            products, np.add, cost=rows.nnz / len(roots) * 20, least=64
        )
        return matrix - self.weights.sum() * np.outer(rest, rest)

    def scores(self, vectors: Floats) -> Floats:
        """vectors·Zᵀ: each of the (k, d) vectors gives a score to each row."""
        if self.table.is_sparse:
            rows, rest = self._sparse
            return (rows @ vectors.T - vectors @ rest).T
        return self.table.map(
            lambda block: (self.recode(block) - self.mean) @ vectors.T,
            cost=8 * self.table.d,
        ).T

    def loadings(self, scores: Floats) -> Floats:
        """scores·Z, for (k, n) scores."""
        if self.table.is_sparse:
            rows, rest = self._sparse
            return scores @ rows - np.outer(scores.sum(axis=1), rest)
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
    def _recoded(self) -> Any:
        return self.recode(self.table.whole()).astype(np.float64, copy=False)

    @functools.cached_property
    def _sparse(self) -> _Sparse:
        # Only a column without zeros can have a mean that dwarfs its spread, and such
        # a column can be centred as it stands.
        rows = self._recoded
        counts = np.zeros(self.table.d, np.intp)
        np.add.at(counts, rows.indices, 1)  # np.bincount would copy the indices.
        full = counts == self.table.n
        if full.any():
            shifts = (self.mean * full)[rows.indices]
            rows = with_entries(rows, np.subtract(rows.data, shifts, out=shifts))
        return _Sparse(rows, self.mean * ~full)


def require_room_for_axes(table: Table, p: int) -> None:
    table.require_columns(min(table.d, LANCZOS_VECTORS + 16 * p))
