"""The `neighbors=` option: an earlier search, checked against the rows at hand."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim._input.graphs import degrees, read_graph
from lowdim._neighbors.given import check_lengths, lists_of
from lowdim._neighbors.index import Index
from lowdim._neighbors.neighborhoods import Neighborhoods
from lowdim._neighbors.result import Neighbors
from lowdim._neighbors.tuning import DEFAULT_RECALL, tuned_index
from lowdim._runtime.threads import each, spans
from lowdim._runtime.types import Floats, Ints
from lowdim._spaces.metrics import PRECOMPUTED, UNSTATED, Metric, formula_of
from lowdim._spaces.space import Space

CHECKED_ROWS = 24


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
    distances, indices = _read(neighbors, len(space), k, min(least, len(space) - 1))
    if isinstance(neighbors, Neighbors):
        _check_origin(neighbors, space, metric)
    checked = range(0, len(space), -(-len(space) // CHECKED_ROWS))
    check_lengths(space, distances, indices, checked)

    k = indices.shape[1]
    if isinstance(neighbors, Neighbors) and space.vectors is not None:
        index, vertex_of = neighbors._searcher, neighbors._vertex_of
    else:
        distinct, vertex_of = space.distinct()
        index = tuned_index(distinct, k, DEFAULT_RECALL, rng).index
    distances = np.divide(distances, index.space.unit, dtype=np.float64)
    if len(index.space) < len(space):
        distances, indices = _between_vertices(index, vertex_of, distances, indices)
    return Neighborhoods(index, vertex_of, distances, indices)


def _read(neighbors: Any, n: int, k: int, least: int) -> tuple[Floats, Ints]:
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
    return lists_of(graph, min(k, count))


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
            return bool(abs(a - b).max() > 1e-6 * abs(b).max())
        return not (np.array_equal(a, b) or np.allclose(a, b, 1e-6, 0, equal_nan=True))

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
    """Lists in which twins took places are searched again."""
    firsts = np.unique(vertex_of, return_index=True)[1]
    k = min(indices.shape[1], len(firsts) - 1)
    distances, indices = distances[firsts, :k], vertex_of[indices[firsts, :k]]
    listed = np.sort(np.column_stack([np.arange(len(firsts)), indices]))
    crowded = np.flatnonzero((listed[:, 1:] == listed[:, :-1]).any(axis=1))

    def search(some: slice) -> None:
        own = crowded[some]
        distances[own], indices[own] = index.from_own(own, k)

    each(search, spans(len(crowded), index.cost, index.least_block), "neighbours")
    return distances, indices.astype(np.int32)
