"""The `neighbors=` option: an earlier search, checked against the rows at hand."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.graphs import degrees, read_graph
from lowdim._data.spaces.metrics import PRECOMPUTED, UNSTATED, Metric, formula_of
from lowdim._data.spaces.space import Space
from lowdim._graph.given import check_lengths, lists_of
from lowdim._graph.neighborhoods import Neighborhoods, tuned_graph_index
from lowdim._graph.neighbors import Neighbors
from lowdim._graph.partial_rows import graph_index
from lowdim._graph.search.index import Index

# A graph of other rows, or of another metric, shows in nearly every list.
CHECKED_ROWS = 24

# The same rows, in another precision, differ by less than this share.
SAME_ROWS = 1e-6


def metric_of(neighbors: Any, metric: Metric | None) -> Metric:
    """A method's metric, where None means that of `neighbors`, or else Euclidean."""
    if metric is not None:
        return metric
    return neighbors._metric if isinstance(neighbors, Neighbors) else UNSTATED


def reused_neighborhoods(
    neighbors: Any,
    space: Space,
    metric: Metric,
    k: int,
    least: int,
    rng: np.random.Generator,
) -> Neighborhoods:
    """Up to k neighbours of each vertex, if `least` were given for each row."""
    distances, indices = _read(neighbors, space, k, min(least, len(space) - 1))
    if isinstance(neighbors, Neighbors):
        _check_origin(neighbors, space, metric)
    checked = range(0, len(space), -(-len(space) // CHECKED_ROWS))
    check_lengths(space, distances, indices, checked)

    index, vertex_of = _index_of(neighbors, space, indices.shape[1], rng)
    distances = np.divide(distances, index.space.unit, dtype=np.float64)
    if len(index.core[1]) < len(space):
        distances, indices = _between_vertices(index, vertex_of, distances, indices)
    return Neighborhoods(index, vertex_of, distances, indices)


def _index_of(
    neighbors: Any, space: Space, k: int, rng: np.random.Generator
) -> tuple[Index, Ints]:
    """The earlier search's own, unless a graph treats some of its rows otherwise."""
    vertices, vertex_of = space.distinct()
    if isinstance(neighbors, Neighbors) and space.vectors is not None:
        index, count = neighbors._searcher, len(graph_index(vertices).core[1])
        if count == len(index.space) and np.array_equal(
            vertex_of, neighbors._vertex_of
        ):
            return index, vertex_of
    return tuned_graph_index(vertices, k, rng), vertex_of


def _read(neighbors: Any, space: Space, k: int, least: int) -> tuple[Floats, Ints]:
    n = len(space)
    if isinstance(neighbors, Neighbors):
        distances, indices = neighbors._lists()
        rows, count = indices.shape
    elif issparse(neighbors):
        graph = read_graph(neighbors, "neighbors").values
        rows, count = graph.shape[0], degrees(graph).min()
    else:
        raise TypeError(
            "neighbors must be a result of lowdim.neighbors, or a sparse matrix of "
            f"distances, not {type(neighbors).__name__}. The count of neighbours is k."
        )
    if rows != n:
        raise ValueError(
            f"neighbors is of {rows:,} rows, and X has {n:,}. Search the same rows."
        )
    if count < least:
        raise ValueError(
            f"neighbors has too few for each row: {count}, where this call needs "
            f"{least}. Search again with k={least}, or ask the method for fewer."
        )
    if isinstance(neighbors, Neighbors):
        return distances[:, :k], indices[:, :k].copy()
    return lists_of(graph, min(k, count), space.own_keys)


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
            return bool(abs(a - b).max() > SAME_ROWS * abs(b).max())
        return not (
            np.array_equal(a, b) or np.allclose(a, b, SAME_ROWS, 0, equal_nan=True)
        )

    entries = ours.size / len(space)
    if theirs.shape[1] != ours.shape[1] or any(
        each(differ, spans(len(space), entries))
    ):
        raise ValueError(
            "neighbors is of other rows than X, or has them or their columns in "
            "another order. Search the same rows."
        )


def _meaning(metric: Any) -> Any:
    """The same for two names of one metric."""
    return (
        formula_of(metric)
        if isinstance(metric, str) and metric != PRECOMPUTED
        else metric
    )


def _between_vertices(
    index: Index, vertex_of: Ints, distances: Floats, indices: Ints
) -> tuple[Floats, Ints]:
    """Lists that hold twins, or rows that can be no neighbours, are searched again."""
    firsts = np.unique(vertex_of, return_index=True)[1]
    k = min(indices.shape[1], len(firsts) - 1)
    distances, indices = distances[firsts, :k], vertex_of[indices[firsts, :k]]
    listed = np.sort(np.column_stack([np.arange(len(firsts)), indices]))
    is_barred = np.ones(len(firsts), bool)
    is_barred[index.core[1]] = False
    repeats = (listed[:, 1:] == listed[:, :-1]).any(axis=1)
    crowded = np.flatnonzero(repeats | is_barred[listed].any(axis=1))

    def search(some: slice) -> None:
        own = crowded[some]
        distances[own], indices[own] = index.from_own(own, k)

    each(search, spans(len(crowded), index.cost, index.least_block), "neighbours")
    return distances, indices.astype(np.int32)
