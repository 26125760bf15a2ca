"""The three kinds of LLE. Each sums a small cost matrix for every neighbourhood."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.machine import require_memory
from lowdim._core.numerics.lists import as_matrix
from lowdim._core.numerics.norms import products_of_offsets
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.edges import components
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.sparse_space import SparseSpace
from lowdim._graph.graph import Graph
from lowdim._graph.ties import TIED_IN_SINGLE

# A local direction with less than this share of the variance is only rounding.
FLAT = 1e-13


def local_grams(space: Space, rows: Any, nearest: Ints) -> Floats:
    """(n, k, k) for n rows. Each matrix is scaled to a trace of 1, or is zero."""
    if isinstance(space, SparseSpace):
        grams = _of_sparse_rows(space, rows, nearest)
    elif space.skips_missing:
        grams = _of_distances(space, rows, nearest)
    else:
        others = space.chart(space.own_rows(nearest.ravel()))
        offsets = others.reshape(*nearest.shape, -1) - space.chart(rows)[:, None]
        grams = offsets @ offsets.mT
    traces = np.trace(grams, axis1=1, axis2=2)
    return grams / np.where(traces > 0, traces, 1)[:, None, None]


def gram_cost(space: Space, k: int) -> float:
    """For a row's Gram matrix, and a decomposition of it."""
    assert space.vectors is not None
    return k * (3 * space.vectors.size / len(space) + 20 * k + k * k)


def _of_sparse_rows(space: SparseSpace, rows: Any, nearest: Ints) -> Floats:
    (n, k), nearest = nearest.shape, nearest.astype(np.int32)
    members = space.own_chart()[nearest.ravel()]
    among = space.squares_to_chosen(members, nearest.repeat(k, axis=0))
    own = space.squares_to_chosen(space.chart(rows), nearest)
    return products_of_offsets(own, among.reshape(n, k, k))


def _of_distances(space: Space, rows: Any, nearest: Ints) -> Floats:
    """Less the part that no Euclidean rows could have."""
    n, k = nearest.shape
    grams = np.empty((n, k, k))
    # One call measures all pairs, so it takes only a few neighbourhoods at once.
    for some in spans(n, 15_000 * k):
        members, at = space.subset(nearest[some].ravel()), np.arange(len(rows[some]))
        own = members.distances(rows[some], np.float64).reshape(len(at), 1, -1, k)
        among = members.distances(members.vectors, np.float64)
        own, among = own[at, 0, at], among.reshape(len(at), k, -1, k)[at, :, at]
        grams[some] = products_of_offsets(own**2, among**2)
    variances, axes = np.linalg.eigh(grams)
    return axes * np.maximum(variances, 0)[:, None] @ axes.mT


def standard_cost(graph: Graph, p: int, regularization: float) -> csr_array:
    """(I − W)ᵀ(I − W), where W rebuilds each row from its neighbours."""
    weights = _for_each(graph, lambda grams, _: barycentric(grams, regularization))
    residuals = _spread(graph, np.insert(-weights, 0, 1, axis=1)[:, None])
    return residuals.T.tocsr() @ residuals


def closed_groups(graph: Graph) -> int:
    """The most groups, in any one part of the graph, whose lists never lead out.

    Each gives `standard_cost` an eigenvalue of 0.
    """
    from scipy.sparse.csgraph import connected_components

    lists = as_matrix(graph.indices, np.ones(graph.indices.shape), len(graph)).copy()
    lists.sum_duplicates()  # SciPy's search would not end with a repeated link.
    parts = components(lists)[1]
    groups = connected_components(lists, connection="strong")[1]
    leaky = groups[(groups[graph.indices] != groups[:, None]).any(axis=1)]
    firsts = np.unique(groups, return_index=True)[1]
    return int(np.bincount(parts[np.delete(firsts, leaky)]).max())


def modified_cost(graph: Graph, p: int, regularization: float) -> csr_array:
    """Several weight vectors for each row: one for each direction of little variance.

    Zhang and Wang's weights are V·H + (1 − α)·w·1ᵀ, where V spans those directions,
    and the reflection H makes each column of V·H sum to α. Their cost depends on
    V·H only through V·Vᵀ and its row sums, so H is never formed.
    """
    k = graph.indices.shape[1]

    def decompose(grams: Floats, _: slice) -> Floats:
        variances, axes = _principal(grams)
        weights = barycentric(grams, regularization)
        return np.concatenate([variances[:, None], weights[:, None], axes], axis=1)

    local = _for_each(graph, decompose)
    below = np.cumsum(local[:, 0], axis=1)[:, :-1]
    # The variance in the j + 1 flattest directions, over that in the rest.
    above = local[:, 0].sum(axis=1, keepdims=True) - below
    ratios = below / np.maximum(above, FLAT)
    # On a regular grid all rows tie with the median, and rounding must not part them.
    usual = np.median(ratios[:, k - p - 1]) * (1 + TIED_IN_SINGLE)
    counts = np.maximum(1, np.sum(ratios <= usual, axis=1))[:, None]
    blocks = np.empty((len(graph), k + 1, k + 1))

    def fill(own: slice) -> None:
        count, weights = counts[own], local[own, 1]
        flat = local[own, 2:] * (np.arange(k) < count)[:, None]
        projector = flat @ flat.mT
        sums = projector.sum(axis=2)
        alpha = np.sqrt(np.square(sums).sum(axis=1, keepdims=True) / count)
        sums /= np.maximum(alpha, FLAT)
        totals = sums + count * (1 - alpha) * weights
        blocks[own, 1:, 1:] = projector + (outer(totals) - outer(sums)) / count[:, None]
        blocks[own, 0, 1:] = blocks[own, 1:, 0] = -totals
        blocks[own, 0, 0] = count[:, 0]

    each(fill, spans(len(graph), 20 * k * k))
    return _summed(graph, blocks)


def ltsa_cost(graph: Graph, p: int, regularization: float) -> csr_array:
    """What each neighbourhood's p tangent coordinates leave unexplained.

    A row is in its own neighbourhood only if it is in no other, where it would be
    free to go anywhere.
    """
    members = np.ones((len(graph), graph.indices.shape[1] + 1))
    members[:, 0] = np.bincount(graph.indices.ravel(), minlength=len(graph)) == 0

    def block(grams: Floats, own: slice) -> Floats:
        inside = members[own]
        centring = inside[:, None] * np.eye(inside.shape[1])
        centring -= outer(inside) / inside.sum(axis=1)[:, None, None]
        variances, axes = _principal(centring[:, :, 1:] @ grams @ centring[:, 1:])
        tangents = centring @ axes[:, :, -p:] * (variances[:, None, -p:] > 0)
        return centring - tangents @ tangents.mT

    return _summed(graph, _for_each(graph, block))


COSTS = {"standard": standard_cost, "modified": modified_cost, "ltsa": ltsa_cost}


def cost_matrix(graph: Graph, method: str, p: int, regularization: float) -> csr_array:
    full = dataclasses.replace(graph, indices=refilled(graph.distances, graph.indices))
    return COSTS[method](full, p, regularization)


def refilled(distances: Floats, nearest: Ints) -> Ints:
    """A short list repeats the neighbours that it has, and an empty one its vertex."""
    if np.isfinite(distances[:, -1]).all():
        return nearest
    counts = np.isfinite(distances).sum(axis=1, keepdims=True).clip(min=1)
    return np.take_along_axis(nearest, np.arange(nearest.shape[1]) % counts, axis=1)


def barycentric(grams: Floats, regularization: float) -> Floats:
    """The weights, summing to 1, that best rebuild each row."""
    n, k, _ = grams.shape
    ridge = max(regularization, FLAT) * np.eye(k)
    weights = np.linalg.solve(grams + ridge, np.ones((n, k, 1)))[:, :, 0]
    return weights / weights.sum(axis=1, keepdims=True)


def _for_each(graph: Graph, step: Callable[[Floats, slice], Floats]) -> Floats:
    """Apply a step to the local Gram matrices of the vertices, a block at a time."""
    space, (n, k) = graph.space, graph.indices.shape
    require_memory(40 * n * k * k, f"LLE of {n:,} rows with k={k:,}", "Lower k.")

    def of_block(own: slice) -> Floats:
        rows = space.own_rows(np.arange(own.start, own.stop))
        return step(local_grams(space, rows, graph.indices[own]), own)

    blocks = spans(n, gram_cost(space, k))
    return np.concatenate(each(of_block, blocks, "neighbourhoods"))


def _principal(grams: Floats) -> tuple[Floats, Floats]:
    """Variances, ascending, and their axes as columns."""
    variances, axes = np.linalg.eigh(grams)
    return np.where(variances > FLAT, variances, 0), axes


def _members(graph: Graph) -> Ints:
    """Each vertex, and then its neighbours."""
    return np.insert(graph.indices, 0, np.arange(len(graph)), axis=1)


def _spread(graph: Graph, blocks: Floats) -> csr_array:
    """Stack the rows of (n, r, k + 1) blocks, each entry in its member's column."""
    n, height, width = blocks.shape
    columns = np.repeat(_members(graph), height, axis=0)
    return as_matrix(columns, blocks.reshape(n * height, width), n)


def _summed(graph: Graph, blocks: Floats) -> csr_array:
    """Add each (k + 1)² block into the rows and columns of its members."""
    members = _members(graph).ravel()
    places = np.arange(len(members), dtype=members.dtype)
    gather = csr_array((np.ones(len(members)), (members, places)))
    return gather @ _spread(graph, blocks)


def outer(vectors: Floats) -> Floats:
    """Each row's outer product with itself."""
    return vectors[:, :, None] * vectors[:, None]
