"""Placing a new row on a neighbour embedding."""

from typing import Any

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Floats, Ints
from lowdim._graph.search.index import Index
from lowdim._graph.weights import by_rank
from lowdim._methods.base.by_neighbors import ByNeighbors

# A new row takes this many steps among this many neighbours. More change little.
NEIGHBOURS, STEPS = 15, 8

# The spacing around a place is the distance to the third nearest of the neighbours.
SPACING_RANK = 3

# No spacing counts as wider than this many times the usual one. A row whose neighbours
# are scattered would otherwise land in the void between them.
WIDEST_SPACING = 2.0

# A row steps away from its closest neighbours by this share of the spacing.
SIDESTEP = 0.5

# The usual spacing is the median over a sample of this many rows.
MEASURED_ROWS = 2000


@record("attracted")
class Attracted(ByNeighbors):
    """A row settles among its neighbours, and then steps aside from the closest.

    The whole repulsion is left out, since it would push the row to its cluster's rim.
    `widest` bounds the spacing that is kept from the neighbours.
    """

    widest: float

    @property
    def cost(self) -> float:
        return self.index.cost + 15 * self.k**2

    @property
    def tears(self) -> bool:
        return True

    def place_among(self, rows: Any, distances: Floats, nearest: Ints) -> Floats:
        # A row that nearly equals a training row keeps close to it.
        closeness = distances[:, 0] / np.maximum(distances[:, :2].max(axis=1), 1e-300)
        widest = self.widest * np.minimum(2 * closeness, 1)
        return settled(self.places[nearest], by_rank(distances, offset=0), widest)

    def _is_consistent(self) -> bool:
        return super()._is_consistent() and self.widest >= 0


def attracted(index: Index, places: Floats, nearest: Ints) -> Attracted:
    """`nearest` lists the neighbours of the index's rows."""
    k, widest = min(NEIGHBOURS, len(places)), widest_spacing(places, nearest)
    return Attracted(index=index.detached(), places=places, k=k, widest=widest)


def widest_spacing(places: Floats, nearest: Ints) -> float:
    """`WIDEST_SPACING` times the usual spacing among neighbours on the map."""
    some = slice(None, None, 1 + len(places) // MEASURED_ROWS)
    offsets = places[nearest[some]] - places[some, None]
    return WIDEST_SPACING * float(np.median(_spacing(np.square(offsets).sum(axis=2))))


def settled(theirs: Floats, weights: Floats, widest: Floats | float) -> Floats:
    """Where each row comes to rest, given the (n, k, p) places of its neighbours.

    Those may lie in several clusters, and their mean in none. So a row starts at the
    place that has the most weight near it, and the kernel's tail lets the others go.
    The kernel is widened by the spacing there, or the row would land on one neighbour.
    """
    axes = np.ascontiguousarray(theirs.transpose(2, 0, 1), np.float64)
    own, absent = np.arange(len(weights)), np.where(weights > 0, 0, np.inf)
    squares = np.zeros((*weights.shape, weights.shape[1]))
    for axis in axes:
        squares += np.square(axis[:, :, None] - axis[:, None])
    kernels = 1 / (1 + np.square(widest).reshape(-1, 1, 1) + squares)
    densest = ((weights[:, None] * kernels).sum(axis=2) - absent).argmax(axis=1)
    places = axes[:, own, densest]
    spacing = np.minimum(_spacing(squares[own, densest] + absent), widest)
    for _ in range(STEPS):
        squares = np.square(axes - places[:, :, None]).sum(axis=0)
        pulls = weights / (1 + np.square(spacing)[:, None] + squares)
        places = (axes * pulls).sum(axis=2) / pulls.sum(axis=1)

    offsets = places[:, :, None] - axes
    squares = np.square(offsets).sum(axis=0) + absent
    away = (offsets / (squares + 1e-12) ** 1.5).sum(axis=2)
    away /= np.maximum(np.linalg.norm(away, axis=0), 1e-30)
    aside: Floats = SIDESTEP * np.minimum(_spacing(squares), spacing) * away
    return (places + aside).T


def _spacing(squares: Floats) -> Floats:
    return np.sqrt(np.sort(squares, axis=1)[:, :SPACING_RANK][:, -1])
