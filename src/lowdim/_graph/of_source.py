"""The graph of a caller's rows: searched, or from the `neighbors=` that they pass."""

import dataclasses
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.threads import each, spans
from lowdim._core.types import Data, Floats, Ints
from lowdim._data.graphs import degrees, read_graph
from lowdim._data.source import Source, read_source
from lowdim._data.spaces.metrics import PRECOMPUTED, UNSTATED, Metric, formula_of
from lowdim._data.spaces.space import Space
from lowdim._graph.copies import COPY_TOLERANCE
from lowdim._graph.given import given_graph, lists_of
from lowdim._graph.graph import Graph, Lists, neighbor_graph
from lowdim._graph.landmarks.sampling import random_rows, training_size
from lowdim._graph.linking import searched_space
from lowdim._graph.neighbors import Neighbors
from lowdim._graph.search.tuning import EXACT_SEARCH_ROWS

# A graph of other rows, or of another metric, shows in nearly every list.
CHECKED_ROWS = 24

# Other libraries work in float32, from products that cancel. So a given distance may be
# out by 2%, and a tenth of them by more.
LEEWAY, LEAST_AGREEING = 0.02, 0.9


def metric_of(neighbors: Any, metric: Metric | None) -> Metric:
    """A method's metric, where None means that of `neighbors`, or else Euclidean."""
    if metric is not None:
        return metric
    return neighbors._metric if isinstance(neighbors, Neighbors) else UNSTATED


def read_for_graph(X: Data, metric: Metric | None, neighbors: Any) -> Source:
    """X, for a method that needs only each row's nearest neighbours."""
    source = read_source(X, metric_of(neighbors, metric), graph=True)
    if source.lists_neighbors and neighbors is not None:
        raise ValueError("X is the graph itself. Leave neighbors out.")
    return source


def graph_of(
    source: Source,
    k: int,
    neighbors: Any,
    rng: np.random.Generator,
    *,
    least: int | None = None,
    single: bool = False,
) -> Graph:
    """The graph of all rows, or of a sample if they are not in memory.

    The caller's `neighbors` must list `least` for each row, which is k by default.
    `single` lets a large graph have float32 distances.
    """
    if source.lists_neighbors:
        return given_graph(source, k)
    table = source.table
    count = (
        table.n if table.in_memory or neighbors is not None else training_size(table)
    )
    rows = random_rows(table.n, count, rng)
    space = searched_space(source, rows)
    given = read_neighbors(neighbors, space, source.metric, k, least or k)
    dtype = np.float32 if single and count > EXACT_SEARCH_ROWS else np.float64
    graph = neighbor_graph(space, k, rng, given=given, dtype=dtype)
    return dataclasses.replace(graph, rows=rows)


def read_neighbors(
    neighbors: Any, space: Space, metric: Metric, k: int, least: int
) -> Lists | None:
    """Up to k of the caller's neighbours for each row, which must have `least`."""
    if neighbors is None:
        return None
    least = min(least, len(space) - 1)
    if isinstance(neighbors, Neighbors):
        distances, indices = neighbors._lists()
        _check_counts(len(indices), indices.shape[1], len(space), least)
        _check_origin(neighbors, space, metric)
        searched = neighbors._searcher, neighbors._vertex_of
        lists = Lists(distances[:, :k], indices[:, :k].copy(), *searched)
    elif issparse(neighbors):
        edges = read_graph(neighbors, "neighbors").values
        count = degrees(edges).min()
        _check_counts(edges.shape[0], count, len(space), least)
        distances, indices = lists_of(edges, min(k, count), space.keys)
        lists = Lists(distances.astype(edges.dtype, copy=False), indices)
    else:
        raise TypeError(
            "neighbors must be a result of lowdim.neighbors, or a sparse matrix of "
            f"distances, not {type(neighbors).__name__}. The count of neighbours is k."
        )
    _check_lengths(space, lists.distances, lists.indices)
    return lists


def _check_counts(rows: int, count: int, n: int, least: int) -> None:
    if rows != n:
        raise ValueError(
            f"neighbors is of {rows:,} rows, and X has {n:,}. Search the same rows."
        )
    if count < least:
        raise ValueError(
            f"neighbors has too few for each row: {count}, where this call needs "
            f"{least}. Search again with k={least}, or ask the method for fewer."
        )


def _check_origin(neighbors: Neighbors, space: Space, metric: Metric) -> None:
    if _meaning(neighbors._metric) != _meaning(metric):
        raise ValueError(
            f"neighbors was searched under the metric {neighbors._metric!r}, and this "
            f"call has metric={metric!r}. Give both the same."
        )
    theirs, ours = neighbors._searcher.space.vectors, space.vectors
    if theirs is None or ours is None:
        return

    def differ(rows: slice) -> bool:
        a, b = theirs[neighbors._vertex_of[rows]], ours[rows]
        if issparse(a) or issparse(b):
            return bool(abs(a - b).max() > COPY_TOLERANCE * abs(b).max())
        return not (
            np.array_equal(a, b) or np.allclose(a, b, COPY_TOLERANCE, 0, equal_nan=True)
        )

    blocks = spans(len(space), ours.size / len(space))
    if theirs.shape[1] != ours.shape[1] or any(each(differ, blocks)):
        raise ValueError(
            "neighbors is of other rows than X, or has them or their columns in "
            "another order. Search the same rows."
        )


def _meaning(metric: Any) -> Any:
    """The same for two names of one metric."""
    is_formula = isinstance(metric, str) and metric != PRECOMPUTED
    return formula_of(metric) if is_formula else metric


def _check_lengths(space: Space, distances: Floats, indices: Ints) -> None:
    """Refuse lists whose distances are not those of the space, judging by some rows."""
    given, true = [], []
    for row in range(0, len(space), -(-len(space) // CHECKED_ROWS)):
        listed = np.isfinite(distances[row])
        others = space.subset(indices[row, listed])
        true.append(others.distances(space.own_rows(np.array([row])), np.float64)[0])
        given.append(distances[row, listed])
    stated, measured = np.concatenate(given), np.concatenate(true) * space.unit
    agree = np.abs(stated - measured) <= LEEWAY * (measured + np.median(measured))
    if agree.mean() < LEAST_AGREEING:
        at = agree.argmin()
        raise ValueError(
            f"neighbors has a distance of {stated[at]:g} between two rows that are "
            f"{measured[at]:g} apart in X. It is of other rows, or of another metric, "
            "or holds affinities. Pass the rows and the metric that it was made from."
        )
