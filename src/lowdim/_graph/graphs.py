"""Linking the reference rows of a space into a connected graph."""

import functools
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.machine import require_memory
from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Floats, Ints
from lowdim._core.warnings import warn
from lowdim._data.spaces.space import LEAST_BLOCK, Space
from lowdim._graph.bridges import Bridging
from lowdim._graph.informative import own_idle_links
from lowdim._graph.neighborhoods import Neighborhoods
from lowdim._graph.search.exact import TIE, exact_search
from lowdim._graph.search.index import Index

# Tails, heads and lengths, in any order and direction, and perhaps repeated.
Edges = tuple[Ints, Ints, Floats]

# What an edge takes while the graph is sorted and made symmetric.
EDGE_BYTES = 100

# So many rows show about how many others a radius holds.
DEGREE_ROWS = 16

# A row is remote if its links are this many times as long as those of nine in ten.
REMOTE, REMOTE_QUANTILE = 10.0, 0.9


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
    return _graph_of(size, [(heads, tails, shortest), (tails, heads, shortest)])


def _graph_of(size: int, parts: list[Edges]) -> csr_array:
    """No edge may be repeated."""
    tails, heads, lengths = zip(*parts, strict=True)
    ends = (np.concatenate(end, dtype=np.int32) for end in (tails, heads))
    return csr_array((np.concatenate(lengths), tuple(ends)), shape=(size, size))


def edges_of(graph: csr_array) -> Edges:
    vertices = np.arange(graph.shape[0], dtype=graph.indices.dtype)
    tails = np.repeat(vertices, np.diff(graph.indptr))
    return tails, graph.indices, graph.data


def nearest_edges(space: Space, k: int) -> Edges:
    """From each row to its k nearest, and to up to k more that tie with the last."""
    m, search = len(space), exact_search(space)
    k = min(k, m - 1)
    require_memory(EDGE_BYTES * m * k, f"A graph with k={k}", "Lower k.")

    def link(own: Ints, count: int) -> Edges:
        lengths, heads = search.nearest(space.own_rows(own), min(count, m))
        # One of these is the row itself, so the k-th other is at place k.
        linked = lengths <= lengths[:, k, None] * (1 + TIE)
        idle = own_idle_links(space, own, lengths)
        linked[:, 2:] &= ~idle[:, 2:]  # One link ties a row on, and bridges nothing.
        parts = []
        if count < min(2 * k + 1, m) and (tied := linked[:, -1].copy()).any():
            parts.append(link(own[tied], 2 * k + 1))
            linked[tied] = False
        tails = np.broadcast_to(own[:, None], heads.shape)
        return join([(tails[linked], heads[linked], lengths[linked]), *parts])

    search.nearest(space.own_rows(np.arange(1)), 1)  # Builds its index on all workers.
    blocks = spans(m, space.cost, LEAST_BLOCK)
    return join(
        each(lambda b: link(np.arange(b.start, b.stop), k + 2), blocks, "neighbours")
    )


def listed_edges(near: Neighborhoods, k: int, radius: float | None = None) -> Edges:
    """As `nearest_edges`, from lists that may be longer than k, and within a radius.

    A list of just k shows no ties. A longer one that ends in them is searched again.
    """
    near = near.informative(keep=1)  # One link ties a row on, and bridges nothing.
    lengths, heads = near.distances, near.indices
    m, width = heads.shape
    k, most = min(k, width), min(2 * k, m - 1)
    limits = np.partition(lengths, k - 1)[:, k - 1, None] if radius is None else radius
    linked = (lengths <= limits * (1 + TIE)) & np.isfinite(lengths)
    own = np.arange(m, dtype=np.int32)
    parts = []
    if k < width < most and len(tied := np.flatnonzero(linked[:, -1])):
        for some in spans(len(tied), near.index.cost, near.index.least_block):
            longer, others = near.index.from_own(tied[some], most)
            within = longer <= longer[:, k - 1, None] * (1 + TIE)
            tails = tied[some].repeat(within.sum(axis=1))
            parts.append((tails, others[within], longer[within]))
        linked[tied] = False
    listed = own.repeat(linked.sum(axis=1)), heads[linked], lengths[linked]
    return join([listed, *parts]) if parts else listed


def radius_edges(space: Space, radius: float) -> Edges:
    require_radius(space, radius)
    link = functools.partial(_within, space, radius)
    return join(each(link, space.own_blocks(), "neighbours"))


def require_radius(space: Space, radius: float) -> None:
    m = len(space)
    some = _within(space, radius, np.arange(0, m, max(1, m // DEGREE_ROWS)))
    degree = len(some[0]) / min(m, DEGREE_ROWS)
    require_memory(
        EDGE_BYTES * m * degree, "A graph of this radius", "Lower it, or use k."
    )


def _within(space: Space, radius: float, own: Ints) -> Edges:
    distances = space.own_distances(own, np.float64)
    rows, heads = np.nonzero(distances <= radius * (1 + TIE))
    return own[rows], heads, distances[rows, heads]


def are_remote(longest: Floats) -> Bools:
    """Which rows are, given the longest link of each."""
    return longest > REMOTE * (np.quantile(longest, REMOTE_QUANTILE) or np.inf)


def components(graph: Any) -> tuple[int, Ints]:
    from scipy.sparse.csgraph import connected_components

    return connected_components(graph, directed=False)


def describe_parts(labels: Ints) -> str:
    sizes = np.sort(np.bincount(labels))[::-1].tolist()
    listed = ", ".join(map(str, sizes[:10])) + ", ..." * (len(sizes) > 10)
    return f"{len(sizes)} disconnected parts, of sizes {listed}"


def connected_graph(index: Index, edges: Edges, members: Ints) -> csr_array:
    """Edges among the index's `core`, bridged, with each other row as a leaf."""
    (core, numbers), size = index.core, len(index.space)
    if core is index:
        return bridged(core.space, symmetric_graph(size, edges), members, core)
    graph = symmetric_graph(len(numbers), edges)
    others = np.setdiff1d(np.arange(size), numbers)
    blocks = [
        others[some] for some in spans(len(others), index.cost, index.least_block)
    ]
    found = zip(*each(lambda own: index.from_own(own, 1), blocks), strict=True)
    lengths, stems = (np.concatenate(part)[:, 0] for part in found)
    in_core = np.empty(size, np.intp)
    in_core[numbers], in_core[others] = range(len(numbers)), numbers.searchsorted(stems)
    tails, heads, within = edges_of(bridged(core.space, graph, in_core[members], core))
    edges = join([(numbers[tails], numbers[heads], within), (others, stems, lengths)])
    return symmetric_graph(size, edges)


def bridged(
    space: Space, graph: csr_array, members: Ints, index: Index | None = None
) -> csr_array:
    """Join a graph's parts through their closest pairs, by Borůvka's rounds.

    `members` lists the vertex of each of the caller's rows, for the warning. An
    `index` of the space saves making one.
    """
    count, labels = components(graph)
    if count == 1:
        return graph
    warn(
        f"The neighbour graph has {describe_parts(labels[members])}. They were "
        "joined through their closest pairs, so distances between parts are "
        "rough. Raise k or radius to connect them."
    )
    bridging, bridges = Bridging(space, index), []
    while count > 1:
        bridges.append(bridging.shortest(labels))
        tails, heads, _ = bridges[-1]
        joined = np.ones(len(tails)), (labels[tails], labels[heads])
        count, merged = components(csr_array(joined, shape=(count, count)))
        labels = merged[labels]
    added = edges_of(symmetric_graph(len(space), join(bridges)))
    return _graph_of(len(space), [edges_of(graph), added])
