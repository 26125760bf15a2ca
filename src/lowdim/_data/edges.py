"""Undirected graphs, as lists of edges and as symmetric sparse matrices."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.types import Floats, Ints

# Tails, heads and lengths, in any order and direction, and perhaps repeated.
Edges = tuple[Ints, Ints, Floats]


def join(parts: list[Edges]) -> Edges:
    tails, heads, lengths = map(np.concatenate, zip(*parts, strict=True))
    return tails, heads, lengths


def symmetric_graph(size: int, edges: Edges) -> csr_array:
    """The union of both directions, without loops. An edge of length 0 is an edge."""
    tails, heads, lengths = edges
    if (loops := tails == heads).any():
        tails, heads, lengths = (part[~loops] for part in edges)
    keys = np.minimum(tails, heads, dtype=np.int64) * size + np.maximum(tails, heads)
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    shortest, kept = np.minimum.reduceat(lengths[order], firsts), order[firsts]
    del keys, order, firsts  # Each is as large as the graph.
    tails, heads = tails[kept], heads[kept]
    return as_graph(size, [(heads, tails, shortest), (tails, heads, shortest)])


def as_graph(size: int, parts: list[Edges]) -> csr_array:
    """The matrix of these directed edges, of which none may be repeated."""
    tails, heads, lengths = zip(*parts, strict=True)
    ends = (np.concatenate(end, dtype=np.int32) for end in (tails, heads))
    return csr_array((np.concatenate(lengths), tuple(ends)), shape=(size, size))


def edges_of(graph: csr_array) -> Edges:
    vertices = np.arange(graph.shape[0], dtype=graph.indices.dtype)
    tails = np.repeat(vertices, np.diff(graph.indptr))
    return tails, graph.indices, graph.data


def components(graph: Any) -> tuple[int, Ints]:
    from scipy.sparse.csgraph import connected_components

    return connected_components(graph, directed=False)


def describe_parts(labels: Ints) -> str:
    sizes = np.sort(np.bincount(labels))[::-1].tolist()
    listed = ", ".join(map(str, sizes[:10])) + ", ..." * (len(sizes) > 10)
    return f"{len(sizes)} disconnected parts, of sizes {listed}"
