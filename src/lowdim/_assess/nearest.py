"""Each row's true neighbours, and how many of them a map keeps."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse

from lowdim._core.threads import each
from lowdim._core.types import Data, Floats, Ints, Progress
from lowdim._data.graphs import read_graph
from lowdim._data.rows import read_table
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import (
    AFFINITY,
    PRECOMPUTED,
    Metric,
    formula_of,
    straight,
)
from lowdim._data.spaces.space import Space
from lowdim._graph.linking import space_of
from lowdim._graph.neighbors import Neighbors, neighbors


def true_neighbors(
    X: Data, k: int, metric: Metric, workers: int | None, progress: Progress
) -> Ints:
    """Nearest first. A row that has fewer than k is padded with itself."""
    if metric == AFFINITY or (metric == PRECOMPUTED and issparse(X)):
        return _along_edges(X, k, metric)
    if straight(metric) != PRECOMPUTED and formula_of(straight(metric)).skips_missing:
        source = read_source(X, metric, missing=True)
        if not source.complete:
            return _among_known_pairs(space_of(source), k)
    return neighbors(X, k, metric=metric, workers=workers, progress=progress).indices


def given_neighbors(given: Any, n: int, k: int) -> Ints:
    """Up to k for each row, from the `neighbors=` option."""
    if isinstance(given, Neighbors):
        near = given._lists()[1][:, :k]
    elif issparse(given):
        near = _along_edges(read_graph(given, "neighbors").values, k, PRECOMPUTED)
    else:
        raise TypeError(
            "neighbors must be a result of lowdim.neighbors, or a sparse matrix of "
            f"distances, not {type(given).__name__}."
        )
    if len(near) != n:
        raise ValueError(
            f"neighbors is of {len(near):,} rows, and X has {n:,}. Search the same "
            "rows."
        )
    return near


def _among_known_pairs(space: Space, k: int) -> Ints:
    """An exact search, in which two rows with no column in common are no neighbours."""
    # Shuffled, so that ties do not go by the order of the rows.
    order = np.random.default_rng(0).permutation(len(space))

    def search(own: Ints) -> Ints:
        distances = space.own_distances(own, np.float64)
        distances[np.arange(len(own)), own] = np.inf
        distances = np.where(distances < 0, np.inf, distances)[:, order]
        nearest = np.argpartition(distances, k - 1)[:, :k]
        ranks = np.take_along_axis(distances, nearest, axis=1).argsort(axis=1)
        nearest = np.take_along_axis(nearest, ranks, axis=1)
        is_known = np.take_along_axis(distances, nearest, axis=1) < np.inf
        return np.where(is_known, order[nearest], own[:, None])

    return np.concatenate(each(search, space.own_blocks(), "neighbours"))


def _along_edges(X: Data, k: int, metric: Metric) -> Ints:
    """The shortest edges of each row of a graph, or its strongest affinities."""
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
