"""The patches of patches.py, from or to rows that are sparse or very wide.

A patch lies in the span of the offsets from its anchor to k neighbours. The
distances among those rows give the offsets k coordinates, in which the patch is
fitted as a dense one is. Its slope is then kept as a mix of the k offsets, so
nothing has a number for each anchor and column.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.numerics.lists import as_matrix
from lowdim._core.threads import one_by_one, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.sparse_space import SparseSpace, sparse_space
from lowdim._data.sparse import dense
from lowdim._data.table import Table
from lowdim._kernels.distances import pairwise
from lowdim._methods.base.patches import fit_slopes, neighbours_of, weigh_neighbours

# Up to this many anchors, the distances among all are quicker than a group at a time.
FEW_ANCHORS = 2048
GROUP = 64

# Dense rows are centred this many columns at a time, so that none is copied whole.
STRIP = 1024


class FromWide(NamedTuple):
    """`mixes` (m, p, k) act on the products of a row's offset with the k offsets."""

    space: Space
    places: Floats
    neighbours: Ints
    squares: Floats
    mixes: Floats
    stretches: Floats

    def predict(self, rows: Any, nearest: Ints) -> Floats:
        """(n, a, p): each row's place, by each of its a nearest anchors."""
        groups = np.dstack([nearest, self.neighbours[nearest]])
        reach = _chart_squares(self.space, rows, groups.reshape(len(groups), -1))
        reach = reach.reshape(groups.shape)
        products = (self.squares[nearest] + reach[..., :1] - reach[..., 1:]) / 2
        steps = np.einsum("napk,nak->nap", self.mixes[nearest], products)
        return self.places[nearest] + steps


class ToWide(NamedTuple):
    """`mixes` (m, k, p) turn a point's offset into a weight for each of the k."""

    space: Space
    rows: Floats | csr_array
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
        shape = nearest.size, weights.shape[2]
        blends = as_matrix(sources, weights.reshape(shape), len(self.points))
        return dense(blends @ self.rows).reshape(*nearest.shape, -1)


def patches_from_wide(space: Space, places: Floats) -> FromWide:
    sizes, chart = (space.shape[1], places.shape[1]), space.own_chart()
    distances, neighbours = neighbours_of(space, min(sizes))
    if space.is_sparse:
        products = _products(partial(_among_sparse, space), neighbours)
    else:
        products = _products(partial(_among_dense, chart), neighbours)
    U, basis, squares = _spans(products)
    V = places[neighbours] - places[:, None]
    weights, stretches = weigh_neighbours(distances, np.linalg.norm(V, axis=2))
    slopes = fit_slopes(U * weights[..., None], V * weights[..., None], weights, *sizes)
    return FromWide(space, places, neighbours, squares, slopes @ basis, stretches)


def patches_to_wide(space: Space, rows: Floats | csr_array) -> ToWide:
    points = space.own_chart()
    sizes = points.shape[1], rows.shape[1]
    distances, neighbours = neighbours_of(space, min(sizes))
    if issparse(rows):
        targets = sparse_space(rows, "euclidean", Table(rows))
        products = _products(partial(_among_sparse, targets), neighbours)
        products *= targets.scale**2
    else:
        products = _products(partial(_among_dense, rows), neighbours)
    V, basis, squares = _spans(products)
    U = points[neighbours] - points[:, None]
    weights, stretches = weigh_neighbours(distances, np.sqrt(squares))
    slopes = fit_slopes(U * weights[..., None], V * weights[..., None], weights, *sizes)
    return ToWide(space, rows, points, neighbours, basis.mT @ slopes, stretches)


def _products(measure: Callable[[Ints], Floats], neighbours: Ints) -> Floats:
    """(m, k, k): the products of the offsets from each anchor to its neighbours.

    `measure` gives the squared distances among some of the anchors.
    """
    m, k = neighbours.shape
    groups = np.column_stack([np.arange(m), neighbours])
    among = np.empty((m, k + 1, k + 1))

    def fill(own: slice) -> None:
        members, at = np.unique(groups[own], return_inverse=True)
        at = at.reshape(-1, k + 1)
        among[own] = measure(members)[at[:, :, None], at[:, None]]

    one_by_one(
        fill, spans(m, np.inf, m if m <= FEW_ANCHORS else GROUP), "interpolation"
    )
    squares = among[:, 0, 1:]
    return (squares[:, :, None] + squares[:, None] - among[:, 1:, 1:]) / 2


def _chart_squares(space: Space, rows: Any, chosen: Ints) -> Floats:
    """Squared Euclidean distances in the chart, from each row to its `chosen`."""
    if isinstance(space, SparseSpace):
        return np.take_along_axis(space.squares_to(rows, len(space)), chosen, axis=1)
    out, points = np.empty(chosen.shape), space.chart(rows)
    pairwise.fill_chosen(points, space.own_chart(), pairwise.SQUARES, chosen, out)
    return out


def _among_sparse(space: Space, members: Ints) -> Floats:
    few, everyone = space.subset(members), np.arange(len(members))[None]
    return Table(few.vectors).map(
        lambda rows: _chart_squares(few, rows, everyone), cost=few.cost, least=96
    )


def _among_dense(rows: Floats, members: Ints) -> Floats:
    gram = np.zeros((len(members), len(members)))
    for start in range(0, rows.shape[1], STRIP):
        strip = rows[members, start : start + STRIP]
        strip -= np.median(strip[:: len(strip) // 3 + 1], axis=0)
        gram += strip @ strip.T
    return np.maximum(np.add.outer(gram.diagonal(), gram.diagonal()) - 2 * gram, 0)


def _spans(products: Floats) -> tuple[Floats, Floats, Floats]:
    """The offsets' coordinates, their axes as mixes of them, and their lengths²."""
    values, axes = np.linalg.eigh(products)
    real = values > 1e-12 * values[:, -1:]
    lengths = np.sqrt(np.where(real, values, 0))[:, None]
    basis = axes / np.where(real[:, None], lengths, np.inf)
    return axes * lengths, basis.mT, products.diagonal(axis1=1, axis2=2)
