"""The table to be explained, as the inner products G of its centred, weighted rows.

Every sum of squares is then tr(B·G·Bᵀ), for an orthonormal basis B of some variables.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Protocol

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.space import Space
from lowdim._data.sparse import dense, stored
from lowdim._data.table import Table
from lowdim._methods.linear.weighted import Weighted
from lowdim._methods.ordination.span import Span, averaging, indicators

# G's lower half is multiplied in strips of this many rows, which keep BLAS efficient.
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

    def of_means(self, codes: Ints) -> "Response":
        """With a row for each level: its mean, with the weight of all its rows."""

    def between_shuffled(self, span: Span, reduced: Span) -> Callable[[Ints], Floats]:
        """For rows of equal weight, a function of b orders of the span's levels.

        It gives the share of the total that each explains in the reduced residuals.
        """


def share(response: Response, span: Span) -> float:
    """The part of the total that a regression on this span explains."""
    explained = response.of_means(span.codes).total if span.n_levels > 1 else 0.0
    if len(span.basis):
        explained += float(np.vdot(response.times(span.basis), span.basis))
    return explained / (response.total or 1)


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
        if not k:
            return np.empty((b, 0, 0))
        images = self.loadings(bases.reshape(-1, n)).reshape(b, k, -1)
        return images @ images.transpose(0, 2, 1)

    def for_many_products(self) -> Response:
        table = self.rows.table
        if table.is_sparse or 2 * stored(table.values).size <= table.n**2:
            return self
        return self._as_products()

    def of_means(self, codes: Ints) -> Response:
        means = averaging(codes, self.weights) @ self.rows.table.values
        return OfRows(Weighted(Table(means), _by_level(codes, self.weights)))

    def between_shuffled(self, span: Span, reduced: Span) -> Callable[[Ints], Floats]:
        if self.rows.table.d > self.rows.table.n:
            return self._as_products().between_shuffled(span, reduced)
        residuals = np.ascontiguousarray(reduced.without(self._centred().T).T)
        residuals /= np.sqrt(self.total or 1)
        return lambda orders: np.array(
            [np.square(span.levels @ residuals[at]).sum() for at in _inverses(orders)]
        )

    def _centred(self) -> Floats:
        rows = dense(self.rows.table.whole()) - self.rows.mean
        return rows * np.sqrt(self.weights)[:, None]

    def _as_products(self) -> "OfProducts":
        if not self.rows.table.is_sparse:
            return OfProducts((rows := self._centred()) @ rows.T, self.weights)
        n = len(self.weights)
        _require_products(n)
        strips = spans(n, 50 * self.rows.table.d)
        parts = [self.times(np.eye(at.stop - at.start, n, at.start)) for at in strips]
        return OfProducts(np.vstack(parts), self.weights)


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

    def of_means(self, codes: Ints) -> Response:
        levels = indicators(codes, np.sqrt(self.weights))
        products = levels @ (levels @ self.matrix).T
        return OfProducts(products, _by_level(codes, self.weights))

    def between_shuffled(self, span: Span, reduced: Span) -> Callable[[Ints], Floats]:
        residuals = reduced.without(reduced.without(self.matrix).T)
        residuals /= self.total or 1
        pairs = (span.levels.T @ span.levels).tocoo()  # Those within a level.
        return lambda orders: np.array(
            [
                residuals[at[pairs.row], at[pairs.col]] @ pairs.data
                for at in _inverses(orders)
            ]
        )


def centred_products(space: Space) -> tuple[Floats, Floats]:
    """Gower's −½·J·δ²·J in the data's units, and the row means of −½·δ²."""
    _require_products(len(space))
    products = np.square(space.matrix(np.float64))
    products *= -0.5 * space.unit**2
    means = products.mean(axis=0)
    products -= means
    products -= (means - means.mean())[:, None]
    return products, means


def _require_products(n: int) -> None:
    require_memory(
        24 * n**2,
        f"The inner products of {n:,} rows",
        "Sample the rows, or transform them and use the Euclidean metric.",
    )


def _by_level(codes: Ints, weights: Floats) -> Floats:
    return np.asarray(np.bincount(codes, weights), np.float64)


def _inverses(orders: Ints) -> Ints:
    """Shuffling the levels by an order is shuffling the rows by its inverse."""
    inverses = np.empty_like(orders)
    np.put_along_axis(inverses, orders, np.arange(orders.shape[1]), axis=1)
    return inverses
