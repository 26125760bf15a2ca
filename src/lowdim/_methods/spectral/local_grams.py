"""The shape of a neighbourhood: the inner products of a row's offsets within it."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.threads import spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.sparse_space import SparseSpace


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
    """Each neighbourhood gets columns of its own, so one product gives all."""
    (n, k), d = nearest.shape, space.shape[1]
    owners = np.repeat(np.arange(n), k)
    offsets = space.chart(space.own_rows(nearest.ravel())) - space.chart(rows)[owners]
    keys = np.repeat(owners, np.diff(offsets.indptr)) * d + offsets.indices
    used, columns = np.unique(keys, return_inverse=True)
    apart = csr_array((offsets.data, columns, offsets.indptr), (n * k, len(used) + 1))
    products, grams = (apart @ apart.T).tocoo(), np.zeros((n, k, k))
    grams.reshape(n * k, k)[products.row, products.col % k] = products.data
    if space.formula.centres_rows:  # Its sparse chart is not centred.
        sums = offsets.sum(axis=1).reshape(n, k)
        grams -= sums[:, :, None] * sums[:, None] / d
    return grams


def _of_distances(space: Space, rows: Any, nearest: Ints) -> Floats:
    """By the law of cosines, less the part that no Euclidean rows could have."""
    n, k = nearest.shape
    grams = np.empty((n, k, k))
    # One call measures all pairs, so it takes only a few neighbourhoods at once.
    for some in spans(n, 15_000 * k):
        members, at = space.subset(nearest[some].ravel()), np.arange(len(rows[some]))
        own = members.distances(rows[some], np.float64).reshape(len(at), 1, -1, k)
        among = members.distances(members.vectors, np.float64)
        own, among = own[at, :, at], among.reshape(len(at), k, -1, k)[at, :, at]
        grams[some] = (own**2 + own.mT**2 - among**2) / 2
    variances, axes = np.linalg.eigh(grams)
    return axes * np.maximum(variances, 0)[:, None] @ axes.mT
