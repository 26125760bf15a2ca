"""The patches of patches.py, from or to sparse rows.

A patch lies in the span of the offsets from its anchor to k neighbours. The
distances among those rows give the offsets k coordinates, in which the patch is
fitted as a dense one is. Its slope is then kept as a mix of the k offsets, so
nothing has a number for each anchor and column.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.table import Table
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._pipeline.patches import fit_slopes, neighbours_of, weigh_neighbours
from lowdim._spaces.space import Space
from lowdim._spaces.sparse_space import SparseSpace, sparse_space

# Up to this many anchors, the distances among all are quicker than a group at a time.
FEW_ANCHORS = 2048
GROUP = 64


class FromSparse(NamedTuple):
    """`mixes` (m, p, k) act on the products of a row's offset with the k offsets."""

    space: SparseSpace
    places: Floats
    neighbours: Ints
    squares: Floats
    mixes: Floats
    stretches: Floats

    def predict(self, rows: Any, nearest: Ints) -> Floats:
        """(n, a, p): each row's place, by each of its a nearest anchors."""
        reach = self.space.chart_squares(rows, len(self.space))
        each_row = np.arange(len(reach))[:, None, None]
        to_anchor = reach[each_row, nearest[..., None]]
        to_others = reach[each_row, self.neighbours[nearest]]
        products = (self.squares[nearest] + to_anchor - to_others) / 2
        steps = np.einsum("napk,nak->nap", self.mixes[nearest], products)
        return self.places[nearest] + steps


class ToSparse(NamedTuple):
    """`mixes` (m, k, p) turn a point's offset into a weight for each of the k."""

    space: Space
    rows: csr_array
    points: Floats
    neighbours: Ints
    mixes: Floats
    stretches: Floats

    def predict(self, points: Floats, nearest: Ints) -> Floats:
        """(n, a, d): each point's dense row, by each of its a nearest anchors."""
        offsets = self.space.chart(points)[:, None] - self.points[nearest]
        weights = np.einsum("nakp,nap->nak", self.mixes[nearest], offsets)
        weights = np.dstack([1 - weights.sum(axis=2), weights])
        sources = np.dstack([nearest, self.neighbours[nearest]])
        starts = np.arange(nearest.size + 1) * weights.shape[2]
        shape = nearest.size, len(self.points)
        blends = csr_array((weights.ravel(), sources.ravel(), starts), shape=shape)
        return (blends @ self.rows).toarray().reshape(*nearest.shape, -1)


def patches_from_sparse(space: SparseSpace, places: Floats) -> FromSparse:
    rank = min(space.shape[1], places.shape[1])
    gaps, neighbours = neighbours_of(space, rank)
    U, basis, squares = _spans(space, neighbours)
    V = places[neighbours] - places[:, None]
    weights, stretches = weigh_neighbours(gaps, np.linalg.norm(V, axis=2))
    sizes = space.shape[1], places.shape[1]
    slopes = fit_slopes(U * weights[..., None], V * weights[..., None], weights, *sizes)
    return FromSparse(space, places, neighbours, squares, slopes @ basis, stretches)


def patches_to_sparse(space: Space, rows: csr_array) -> ToSparse:
    points, targets = space.own_chart(), sparse_space(rows, "euclidean", Table(rows))
    gaps, neighbours = neighbours_of(space, min(points.shape[1], rows.shape[1]))
    V, basis, squares = _spans(targets, neighbours)
    U = points[neighbours] - points[:, None]
    weights, stretches = weigh_neighbours(gaps, np.sqrt(squares))
    sizes = points.shape[1], rows.shape[1]
    slopes = fit_slopes(U * weights[..., None], V * weights[..., None], weights, *sizes)
    mixes = basis.mT @ slopes
    return ToSparse(space, rows, points, neighbours, mixes, stretches * targets.scale)


def _spans(space: SparseSpace, neighbours: Ints) -> tuple[Floats, Floats, Floats]:
    """The offsets' coordinates, their axes as mixes of them, and their lengths²."""
    m, k = neighbours.shape
    groups = np.column_stack([np.arange(m), neighbours])
    among = np.empty((m, k + 1, k + 1))

    def measure(own: slice) -> None:
        members, at = np.unique(groups[own], return_inverse=True)
        few, at = space.subset(members), at.reshape(-1, k + 1)
        squares = Table(few.rows).map(
            lambda rows: few.chart_squares(rows, len(few)), cost=few.cost, least=96
        )
        among[own] = squares[at[:, :, None], at[:, None]]

    each(measure, spans(m, np.inf, m if m <= FEW_ANCHORS else GROUP), "interpolation")
    squares = among[:, 0, 1:]
    products = (squares[:, :, None] + squares[:, None] - among[:, 1:, 1:]) / 2
    values, axes = np.linalg.eigh(products)
    real = values > 1e-12 * values[:, -1:]
    lengths = np.sqrt(np.where(real, values, 0))[:, None]
    basis = axes / np.where(real[:, None], lengths, np.inf)
    return axes * lengths, basis.mT, squares
