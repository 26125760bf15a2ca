"""Each row's true neighbours, and how many of them a map keeps."""

import numpy as np
from scipy.sparse import coo_array, issparse

from lowdim._core.types import Data, Floats, Ints, Progress
from lowdim._data.rows import read_table
from lowdim._data.spaces.metrics import AFFINITY, PRECOMPUTED, Metric
from lowdim._graph.neighbors import neighbors


def true_neighbors(
    X: Data, k: int, metric: Metric, workers: int | None, progress: Progress
) -> Ints:
    """Nearest first. A row of a graph with fewer than k links is padded with itself."""
    if metric != AFFINITY and not (metric == PRECOMPUTED and issparse(X)):
        return neighbors(
            X, k, metric=metric, workers=workers, progress=progress
        ).indices
    links = coo_array(read_table(X, sparse=True).whole())
    is_link = (links.row != links.col) & ((links.data > 0) | (metric != AFFINITY))
    row, column, values = links.row[is_link], links.col[is_link], links.data[is_link]
    ties = np.random.default_rng(0).random(len(row))
    order = np.lexsort((ties, -values if metric == AFFINITY else values, row))
    row, column = row[order], column[order]
    rank = np.arange(len(row)) - np.searchsorted(row, row)
    near = np.repeat(np.arange(links.shape[0])[:, None], k, axis=1)
    near[row[rank < k], rank[rank < k]] = column[rank < k]
    return near


def shares_kept(points: Floats, near: Ints, workers: int | None) -> Floats:
    """The share of each row's true neighbours that are among its k nearest on the map.

    Rows on one spot are tied, and each counts by its chance of being among the k. A
    map of one spot therefore scores as a random one does.
    """
    n, k = near.shape
    spots, spot_of, sizes = np.unique(
        points, axis=0, return_inverse=True, return_counts=True
    )
    around = np.arange(len(spots))[:, None]
    if len(spots) > 1:
        count = min(k, len(spots) - 1)
        found = neighbors(spots, count, workers=workers, progress=False)
        around = np.hstack([around, found.indices])
    others = sizes[around]
    others[:, 0] -= 1
    room = k - (others.cumsum(axis=1) - others)
    chances = np.clip(room / np.maximum(others, 1), 0, 1)

    spot_of = spot_of.reshape(n)
    around, chances = around[spot_of], chances[spot_of]
    is_other = near != np.arange(n)[:, None]
    kept = np.zeros(n)
    for neighbor, counts in zip(near.T, is_other.T, strict=True):
        kept += counts * chances.sum(axis=1, where=around == spot_of[neighbor, None])
    with np.errstate(invalid="ignore"):
        return kept / is_other.sum(axis=1)
