"""An affine patch around each anchor, fitted to its neighbours on the same side.

Between narrow rows, a patch is a matrix of slopes. From or to rows that are sparse or
very wide, it is fitted in the same way, but in the span of the offsets from its anchor
to k neighbours. Its slope is then kept as a mix of those offsets, so that nothing has a
number for each anchor and column.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.machine import require_memory
from lowdim._core.numerics.lists import as_matrix
from lowdim._core.numerics.norms import products_of_offsets, smallest
from lowdim._core.threads import each, one_by_one, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.inverted_index import InvertedIndex
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.sparse_space import SparseSpace
from lowdim._data.sparse import dense, without_zeros
from lowdim._data.table import Table
from lowdim._graph.search.index import Index, without_self
from lowdim._kernels.distances import pairwise

# A neighbour lies across a tear if the map stretches the link to it this many times
# more than it does the usual link.
TEAR = 2.5

# A patch's slope in any direction is capped at this many times its overall stretch.
STEEPEST = 4.0

# Up to this many anchors are measured against each other at once, and more in groups.
FEW_ANCHORS = 2048
GROUP = 64

# Dense rows are centred this many columns at a time, so that none is copied whole.
STRIP = 1024


class Patches(NamedTuple):
    """Slopes of shape (m, targets, sources), and each anchor's usual stretch.

    A stretch is a distance between targets, over the one between their anchors.
    """

    slopes: Floats
    stretches: Floats


def fit_patches(space: Space, targets: Floats) -> Patches:
    """The anchors are the rows of `space`, of which no two are the same."""
    sources = space.own_chart()
    (m, d), width = sources.shape, targets.shape[1]
    require_memory(8 * m * d * width, "Interpolation", "Use fewer rows or prototypes.")
    slopes = np.zeros((m, width, d))
    if m == 1:
        return Patches(slopes, np.ones(1))
    distances, neighbours = _neighbours_of(space, min(d, width))
    spreads = np.empty(distances.shape)
    pairwise.fill_chosen(targets, targets, pairwise.EUCLIDEAN, neighbours, spreads)
    weights, stretches = _weigh_neighbours(distances, spreads)

    def fit(own: slice) -> None:
        U, V = (x[neighbours[own]] - x[own, None] for x in (sources, targets))
        slopes[own] = _fit_slopes(U, V, weights[own], d, width)

    each(fit, spans(m, 3000 + 10 * distances.shape[1] * (d + width)), "interpolation")
    return Patches(slopes, stretches)


def _neighbours_of(space: Space, rank: int) -> tuple[Floats, Ints]:
    """Enough neighbours for a slope of this rank: their distances and numbers."""
    (m, d), k = space.shape, min(len(space) - 1, 2 * rank + 6)
    if d > 10 * m and space.vectors is not None and not space.is_sparse:
        # The matrix is small beside such rows, and measures each pair only once.
        nearest = smallest(space.matrix(np.float64), k + 1)
        distances, neighbours = without_self(np.arange(m), *nearest)
    else:
        distances, neighbours = Index(space=space).among_own(k)
    return np.maximum(distances, 1e-30), neighbours.astype(np.intp)


def _weigh_neighbours(distances: Floats, spreads: Floats) -> tuple[Floats, Floats]:
    """Their weights, and each anchor's stretch. `spreads` are between the targets."""
    k = distances.shape[1]
    # At a tear's edge, more than half of the neighbours may lie across it.
    ratios = np.sort(spreads / distances, axis=1)
    stretches = np.maximum(ratios[:, k // 4], np.median(ratios[:, k // 3]))
    spacings = np.maximum(distances, distances[:, k // 3, None])
    weights = (spreads <= TEAR * stretches[:, None] * spacings) / spacings
    return weights * spacings[:, :1], stretches


def _fit_slopes(U: Floats, V: Floats, weights: Floats, d: int, width: int) -> Floats:
    """From the offsets U of sources of d columns, to those V of targets of `width`."""
    U, V = U * weights[..., None], V * weights[..., None]
    S = _regress(U, V) if d <= width else _regress_in_tangent(U, V)
    spare = np.count_nonzero(weights, axis=1) / min(d, width) - 1
    return S * _credence(U @ S.mT, V, spare)[:, None, None]


def _regress(U: Floats, V: Floats) -> Floats:
    """For each anchor, the slope S of V ≈ U @ S.T, capped where U is thin."""
    gram = U.mT @ U
    size = np.trace(gram, axis1=1, axis2=2)[:, None, None]
    size[size == 0] = 1
    S = np.linalg.inv(gram + 1e-13 * size * np.eye(U.shape[2])) @ (U.mT @ V)
    squares, axes = np.linalg.eigh(S @ S.mT)
    limit = STEEPEST**2 * np.einsum("akc,akc->a", V, V)[:, None] / size[:, 0]
    caps = np.divide(limit, squares, out=np.ones_like(squares), where=squares > limit)
    return ((axes * np.sqrt(caps)[:, None]) @ axes.mT @ S).mT


def _credence(fitted: Floats, V: Floats, spare: Floats) -> Floats:
    """James and Stein's factor: 1 for an exact fit, 0 for one that noise would give.

    `spare` is the residual's degrees of freedom, for each of the slope's.
    """
    signal = np.einsum("akc,akc->a", fitted, fitted) * np.maximum(spare, 1)
    noise = np.einsum("akc,akc->a", V - fitted, V - fitted)
    return 1 - np.divide(noise, signal, out=np.ones_like(noise), where=signal > noise)


def _regress_in_tangent(U: Floats, V: Floats) -> Floats:
    """From many columns to few, ignoring the directions that leave the sheet."""
    tangent = np.linalg.qr(_regress(V, U))[0]
    return _regress(U @ tangent, V) @ tangent.mT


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
    sizes = space.shape[1], places.shape[1]
    distances, neighbours = _neighbours_of(space, min(sizes))
    U, basis, squares = _spans(_products(space.own_chart(), neighbours))
    V = places[neighbours] - places[:, None]
    weights, stretches = _weigh_neighbours(distances, np.linalg.norm(V, axis=2))
    slopes = _fit_slopes(U, V, weights, *sizes)
    return FromWide(space, places, neighbours, squares, slopes @ basis, stretches)


def patches_to_wide(space: Space, rows: Floats | csr_array) -> ToWide:
    points = space.own_chart()
    sizes = points.shape[1], rows.shape[1]
    distances, neighbours = _neighbours_of(space, min(sizes))
    V, basis, squares = _spans(_products(rows, neighbours))
    U = points[neighbours] - points[:, None]
    weights, stretches = _weigh_neighbours(distances, np.sqrt(squares))
    slopes = _fit_slopes(U, V, weights, *sizes)
    return ToWide(space, rows, points, neighbours, basis.mT @ slopes, stretches)


def _products(rows: Floats | csr_array, neighbours: Ints) -> Floats:
    """(m, k, k): the products of the offsets from each row to its neighbours."""
    measure = _among_sparse if issparse(rows) else _among_dense
    m, k = neighbours.shape
    groups = np.column_stack([np.arange(m), neighbours])
    among = np.empty((m, k + 1, k + 1))

    def fill(own: slice) -> None:
        members, at = np.unique(groups[own], return_inverse=True)
        at = at.reshape(-1, k + 1)
        among[own] = measure(rows, members)[at[:, :, None], at[:, None]]

    one_by_one(
        fill, spans(m, np.inf, m if m <= FEW_ANCHORS else GROUP), "interpolation"
    )
    return products_of_offsets(among[:, 0, 1:], among[:, 1:, 1:])


def _chart_squares(space: Space, rows: Any, chosen: Ints) -> Floats:
    """Squared Euclidean distances in the chart, from each row to its `chosen`."""
    points = space.chart(rows)
    if isinstance(space, SparseSpace):
        return space.squares_to_chosen(points, chosen.astype(np.int32))
    out = np.empty(chosen.shape)
    pairwise.fill_chosen(points, space.own_chart(), pairwise.SQUARES, chosen, out)
    return out


def _among_sparse(rows: Any, members: Ints) -> Floats:
    """The squared distances among these rows."""
    few = without_zeros(rows[members].astype(np.float64))
    index, m = InvertedIndex(few, 2), len(members)
    return Table(few).map(lambda some: index.between(some, m), cost=5 * m, least=96)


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
