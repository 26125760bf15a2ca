"""How much each of a row's neighbours counts.

Each row of weights sums to 1, unless all of its neighbours are infinitely far.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.lists import as_matrix
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats
from lowdim._graph.informative import TIED, own_idle_links
from lowdim._graph.neighborhoods import Neighborhoods
from lowdim._kernels.embedding import perplexity as kernel

Weigh = Callable[[Floats], Floats]


def by_perplexity(distances: Floats, perplexity: float) -> Floats:
    """p(j|i) ∝ exp(−β·δ²), with β set to give an entropy of log(perplexity)."""
    squares = np.square(distances, dtype=np.float64)
    squares[alone := np.isinf(squares[:, 0])] = 0
    costs = squares - squares[:, :1]
    costs[costs <= TIED * squares[:, :1]] = 0
    known = np.where(np.isfinite(costs), costs, 0)
    # In this unit β is near 1, whatever the row's density.
    unit = known[:, min(int(perplexity), costs.shape[1] - 1)]
    unit = np.where(unit > 0, unit, known.max(axis=1))
    costs /= np.where(unit > 0, unit, 1)[:, None]
    weights = np.minimum(costs, 1e20).astype(np.float32)
    kernel.calibrate(weights, perplexity)
    weights[alone] = 0
    return weights


def by_rank(distances: Floats, offset: float = 0.0) -> Floats:
    """Weights ∝ 1 / (rank + offset). Tied neighbours share theirs."""
    n, k = distances.shape
    weights = np.tile(1 / (np.arange(1, k + 1) + offset), (n, 1))
    begins = np.ones((n, k), bool)
    begins[:, 1:] = distances[:, 1:] > distances[:, :-1] * (1 + TIED)
    if not begins.all():
        ties = np.cumsum(begins) - 1
        means = np.bincount(ties, weights.ravel()) / np.bincount(ties)
        weights = means[ties].reshape(n, k)
    weights *= np.isfinite(distances)
    totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    return (weights / totals).astype(np.float32)


def near_links(near: Neighborhoods, weigh: Weigh) -> csr_array:
    """p(j|i), on all workers. To save memory, it takes over the lists of `near`."""
    distances, heads = near.distances, near.indices
    single = distances.dtype == np.float32
    weights = distances if single else np.empty(distances.shape, np.float32)

    def fill(rows: slice) -> None:
        own, lists = np.arange(rows.start, rows.stop), distances[rows]
        lists[own_idle_links(near.space, own, lists)] = np.inf
        if len(near) <= 2 * lists.shape[1]:
            # Equal links to most rows say nothing either, and would collapse the map.
            lists[lists[:, 0] >= lists[:, -1] * (1 - TIED)] = np.inf
        weights[rows] = weigh(lists)

    each(fill, spans(len(near), 20 * distances.shape[1]), "affinities")
    return as_matrix(heads, weights, len(near))


def scale_rows(links: csr_array, factors: Floats) -> None:
    links.data *= factors.astype(np.float32).repeat(np.diff(links.indptr))
