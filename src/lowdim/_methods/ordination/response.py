"""The table to be explained, as the inner products G of its centred, weighted rows.

Every sum of squares is then tr(B·G·Bᵀ), for an orthonormal basis B of some variables.
"""

import dataclasses
import functools
from typing import Protocol

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats
from lowdim._data.spaces.space import Space
from lowdim._data.sparse import dense, stored
from lowdim._methods.linear.weighted import Weighted

# Strips of this many rows cover little more than half of G, and keep BLAS at its speed.
STRIP_ROWS = 192


class Response(Protocol):
    @property
    def weights(self) -> Floats:
        """What each row's square counts in the total."""

    @property
    def total(self) -> float:
        """The trace of G."""

    def times(self, vectors: Floats) -> Floats:
        """vectors·G."""

    def products(self, bases: Floats) -> Floats:
        """B·G·Bᵀ for each B of (b, k, n) bases, on the calling thread."""

    def for_many_products(self) -> "Response":
        """The same G, in the form whose products are the cheapest."""


@dataclasses.dataclass(frozen=True)
class OfRows:
    """G = R·Z·Zᵀ·R, for the centred rows Z and the roots R of their weights."""

    rows: Weighted

    @property
    def weights(self) -> Floats:
        return self.rows.weights

    @property
    def total(self) -> float:
        return float(self.rows.column_variances.sum())

    def loadings(self, vectors: Floats) -> Floats:
        """vectors·R·Z."""
        return self.rows.loadings(vectors * np.sqrt(self.weights))

    def times(self, vectors: Floats) -> Floats:
        return self.rows.scores(self.loadings(vectors)) * np.sqrt(self.weights)

    def products(self, bases: Floats) -> Floats:
        b, k, n = bases.shape
        images = self.loadings(bases.reshape(-1, n)).reshape(b, k, -1)
        return images @ images.transpose(0, 2, 1)

    def for_many_products(self) -> Response:
        table = self.rows.table
        if table.is_sparse or 2 * stored(table.values).size <= table.n**2:
            return self
        rows = (dense(table.whole()) - self.rows.mean) * np.sqrt(self.weights)[:, None]
        return OfProducts(rows @ rows.T, self.weights)


@dataclasses.dataclass(frozen=True)
class OfProducts:
    """G itself. Its negative eigenvalues, if it has any, count in every sum."""

    matrix: Floats
    weights: Floats

    @classmethod
    def of_space(cls, space: Space) -> "OfProducts":
        n = len(space)
        return cls(centred_products(space)[0] / (n - 1), np.full(n, 1 / (n - 1)))

    @functools.cached_property
    def total(self) -> float:
        return float(self.matrix.trace())

    def times(self, vectors: Floats) -> Floats:
        strips = spans(len(self.matrix), vectors.size / 10, least=64)
        return np.hstack(each(lambda at: vectors @ self.matrix[at].T, strips))

    def products(self, bases: Floats) -> Floats:
        """G is symmetric, so its lower half gives half of each product."""
        flat = bases.reshape(-1, n := len(self.matrix))
        images = np.empty(flat.shape)
        for start in range(0, n, STRIP_ROWS):
            own = slice(start, start + STRIP_ROWS)
            images[:, own] = flat[:, :start] @ self.matrix[own, :start].T
            images[:, own] += flat[:, own] @ (self.matrix[own, own] / 2)
        half = images.reshape(bases.shape) @ bases.transpose(0, 2, 1)
        return half + half.transpose(0, 2, 1)

    def for_many_products(self) -> Response:
        return self


def centred_products(space: Space) -> tuple[Floats, Floats]:
    """Gower's −½·J·δ²·J in the data's units, and the row means of −½·δ²."""
    require_memory(
        24 * len(space) ** 2,
        f"The inner products of {len(space):,} rows",
        "Sample the rows, or transform them and use the Euclidean metric.",
    )
    products = np.square(space.matrix(np.float64))
    products *= -0.5 * space.unit**2
    means = products.mean(axis=0)
    products -= means
    products -= (means - means.mean())[:, None]
    return products, means
