"""An affine patch around each anchor, fitted to its neighbours on the same side."""

from typing import NamedTuple

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.numerics.norms import smallest
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.space import Space
from lowdim._graph.search.index import Index, without_self
from lowdim._kernels.distances import pairwise

# A neighbour lies across a tear if it is stretched this many times more than usual.
TEAR = 2.5

# No direction of a patch is this many times steeper than its neighbours are overall.
STEEPEST = 4.0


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
    distances, neighbours = neighbours_of(space, min(d, width))
    spreads = np.empty(distances.shape)
    pairwise.fill_chosen(targets, targets, pairwise.EUCLIDEAN, neighbours, spreads)
    weights, stretches = weigh_neighbours(distances, spreads)

    def fit(own: slice) -> None:
        U, V = (_offsets(x, own, neighbours, weights) for x in (sources, targets))
        slopes[own] = fit_slopes(U, V, weights[own], d, width)

    each(fit, spans(m, 3000 + 10 * distances.shape[1] * (d + width)), "interpolation")
    return Patches(slopes, stretches)


def neighbours_of(space: Space, rank: int) -> tuple[Floats, Ints]:
    """Enough neighbours for a slope of this rank: their distances and numbers."""
    (m, d), k = space.shape, min(len(space) - 1, 2 * rank + 6)
    if d > 10 * m and space.vectors is not None and not space.is_sparse:
        # The matrix is small beside such rows, and measures each pair only once.
        nearest = smallest(space.matrix(np.float64), k + 1)
        distances, neighbours = without_self(np.arange(m), *nearest)
    else:
        distances, neighbours = Index(space=space).among_own(k)
    return np.maximum(distances, 1e-30), neighbours.astype(np.intp)


def weigh_neighbours(distances: Floats, spreads: Floats) -> tuple[Floats, Floats]:
    """Their weights, and each anchor's stretch. `spreads` are between the targets."""
    k = distances.shape[1]
    # At a tear's edge, more than half of the neighbours may lie across it.
    ratios = np.sort(spreads / distances, axis=1)
    stretches = np.maximum(ratios[:, k // 4], np.median(ratios[:, k // 3]))
    spacings = np.maximum(distances, distances[:, k // 3, None])
    weights = (spreads <= TEAR * stretches[:, None] * spacings) / spacings
    return weights * spacings[:, :1], stretches


def fit_slopes(U: Floats, V: Floats, weights: Floats, d: int, width: int) -> Floats:
    """From the weighted offsets of sources of d columns, and targets of `width`."""
    S = _regress(U, V) if d <= width else _regress_in_tangent(U, V)
    spare = np.count_nonzero(weights, axis=1) / min(d, width) - 1
    return S * _credence(U @ S.mT, V, spare)[:, None, None]


def _offsets(points: Floats, own: slice, neighbours: Ints, weights: Floats) -> Floats:
    return (points[neighbours[own]] - points[own, None]) * weights[own, :, None]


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
