"""A grid's units as weighted means of the rows, for tables of few, long rows.

With A the N centred rows, the units are W·A. Their products with the rows are then
W·AAᵀ, and these decide the winners. So once AAᵀ is known, an epoch costs the same
for any number of columns.
"""

import operator

import numpy as np

from lowdim._kernels.distances import pairwise
from lowdim._quantization.centres import Centres
from lowdim._runtime.threads import each, fold, spans
from lowdim._runtime.types import Floats
from lowdim._som.grid import Neighbourhood

# A squared distance from products must be this many times their rounding error.
CLEARANCE = 1e4
MOST_ROWS = 4096


def dual_form(centres: Centres, start: Floats, epochs: int) -> "DualUnits | None":
    """None unless they are quicker than `Means.step`, and can stand in for it."""
    means, (n, d) = centres.means, centres.points.shape
    pays = n <= min(d / 2, 2 * len(start) * epochs, MOST_ROWS)
    plain = means.norm == pairwise.EUCLIDEAN and means.radius is None
    if not (
        pays and plain and isinstance(centres.points, np.ndarray) and n == means.table.n
    ):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        dual = DualUnits(centres, start)
        return dual if dual.is_precise() else None


class DualUnits:
    """A unit stays at its start, with no weights, until some row pulls on it."""

    def __init__(self, centres: Centres, start: Floats) -> None:
        self._centres, self._start = centres, start
        (n, d), m = centres.points.shape, len(start)
        self._rows = rows = centres.standardized(centres.points)
        self._strips = spans(d, n * (n + m) / 50, least=1024)
        self._weights = np.zeros((m, n), rows.dtype)
        units = centres.standardized(start)

        def of_strip(columns: slice) -> Floats:
            part = rows[:, columns]
            return np.vstack([part @ part.T, units[:, columns] @ part.T])

        products = fold(of_strip, operator.iadd, self._strips, "sums")
        self._gram, self._products = products[:n], products[n:]
        self._squares = np.einsum("ij,ij->i", units, units)

    def is_precise(self) -> bool:
        """Whether the products tell all rows apart. NaN and overflow also fail."""
        # |a − b|² > margin · (|a|² + |b|²), solved for a·b.
        margin = CLEARANCE * np.finfo(self._gram.dtype).eps
        halves = self._gram.diagonal() * ((1 - margin) / 2)
        clear = self._gram < np.add.outer(halves, halves)
        np.fill_diagonal(clear, True)
        return bool(clear.all() and np.isfinite(self._squares).all())

    def step(self, around: Neighbourhood) -> None:
        winners = (self._squares[:, None] / 2 - self._products).argmin(axis=0)
        won = winners == np.arange(len(self._start))[:, None]
        weights = around.smooth(won.astype(self._rows.dtype))
        pulled = weights.any(axis=1)
        weights = weights[pulled] / weights[pulled].sum(axis=1, keepdims=True)
        products = weights @ self._gram
        self._weights[pulled], self._products[pulled] = weights, products
        self._squares[pulled] = np.einsum("ij,ij->i", weights, products)

    def units(self) -> Floats:
        parts = each(lambda c: self._weights @ self._rows[:, c], self._strips)
        moved = self._centres.restored(np.hstack(parts))
        return np.where(self._weights.any(axis=1, keepdims=True), moved, self._start)
