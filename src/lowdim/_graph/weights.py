"""The weights of a graph's links, which the default map and the groups share."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.types import Floats
from lowdim._graph.ties import TIED_IN_SINGLE

# Each row has this many links.
NEAR_LINKS = 24

# With this offset of the ranks, a map keeps the 10 and the 100 nearest about as well as
# t-SNE does, and the nearest two or three better.
RANK_OFFSET = 0.6


def by_rank(distances: Floats, offset: float = RANK_OFFSET) -> Floats:
    """p(j|i) ∝ 1 / (rank + offset), from each row's ascending distances.

    Tied neighbours share their weights equally, and an infinite distance gets none.
    """
    n, k = distances.shape
    weights = np.tile(1 / (np.arange(1, k + 1, dtype=np.float32) + offset), (n, 1))
    begins = np.ones((n, k), bool)
    begins[:, 1:] = distances[:, 1:] > distances[:, :-1] * (1 + TIED_IN_SINGLE)
    if len(tied := np.flatnonzero(~begins.all(axis=1))):
        runs = np.cumsum(begins[tied]) - 1
        means = np.bincount(runs, weights[tied].ravel()) / np.bincount(runs)
        weights[tied] = means[runs].reshape(-1, k)
    weights *= np.isfinite(distances)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    return weights


def given_links(strengths: csr_array) -> csr_array:
    """The caller's own affinities, scaled so that a row sums to 1 on average."""
    strengths = strengths / strengths.max()  # Their sum could overflow.
    return (strengths * (strengths.shape[0] / strengths.sum())).astype(np.float32)
