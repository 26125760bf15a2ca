"""How much each of a row's neighbours counts. Each row of weights sums to 1."""

from collections.abc import Callable

import numpy as np

from lowdim._kernels.embedding import perplexity as kernel
from lowdim._runtime.threads import each, spans
from lowdim._runtime.types import Floats

# Distances within this share of each other are tied, even in float32.
TIED = 1e-6


def by_perplexity(distances: Floats, perplexity: float) -> Floats:
    """p(j|i) ∝ exp(−β·δ²), with β set to give an entropy of log(perplexity)."""
    squares = np.square(distances, dtype=np.float64)
    gaps = squares - squares[:, :1]
    gaps[gaps <= TIED * squares[:, :1]] = 0
    known = np.where(np.isfinite(gaps), gaps, 0)
    # In this unit β is near 1, whatever the row's density.
    unit = known[:, min(int(perplexity), gaps.shape[1] - 1)]
    unit = np.where(unit > 0, unit, known.max(axis=1))
    gaps /= np.where(unit > 0, unit, 1)[:, None]
    weights = np.minimum(gaps, 1e20).astype(np.float32)
    kernel.calibrate(weights, perplexity)
    return weights


def by_rank(distances: Floats) -> Floats:
    """Weights ∝ 1 / rank, the same for each octave. Tied neighbours share theirs."""
    n, k = distances.shape
    weights = np.tile(1 / np.arange(1, k + 1), (n, 1))
    begins = np.ones((n, k), bool)
    begins[:, 1:] = distances[:, 1:] > distances[:, :-1] * (1 + TIED)
    if not begins.all():
        ties = np.cumsum(begins) - 1
        means = np.bincount(ties, weights.ravel()) / np.bincount(ties)
        weights = means[ties].reshape(n, k)
    weights *= np.isfinite(distances)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def weigh_all(weigh: Callable[[Floats], Floats], distances: Floats) -> Floats:
    """On all workers. Distances in float32 are overwritten, to save their memory."""
    single = distances.dtype == np.float32
    weights = distances if single else np.empty(distances.shape, np.float32)

    def fill(rows: slice) -> None:
        weights[rows] = weigh(distances[rows])

    each(fill, spans(len(distances), 20 * distances.shape[1]), "affinities")
    return weights
