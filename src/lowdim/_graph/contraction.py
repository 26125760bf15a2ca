"""A small graph of landmarks, whose links are shortest paths through a large one.

All paths between m landmarks would take m searches of the whole graph. Here each
landmark searches only as far as its nearest few, and is also linked to those whose
Voronoi cells touch its own, which keeps every loop and neck of the large graph.
If every vertex is a landmark, the graph comes back as it was.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.edges import Edges, edges_of, join, symmetric_graph
from lowdim._graph.geodesics import GraphSpace
from lowdim._graph.paths import Arcs
from lowdim._kernels.graphs import dijkstra

# With this many links each, paths on a sheet come out about 2% too long.
N_LINKS = 16


class Cells(NamedTuple):
    """For each vertex, the path from its nearest landmark, and which that is.

    `order` lists the vertices cell by cell. Numbered so, neighbours share a cache.
    """

    distances: Floats
    labels: Ints
    order: Ints


def contracted(space: GraphSpace) -> tuple[GraphSpace, Cells]:
    """The same reference rows, no two of them equal, as the only vertices."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    arcs, m = Arcs.of(space.graph), len(space)
    distances, labels = arcs.from_nearest(space.targets)
    graph = symmetric_graph(m, _borders(space.graph, distances, labels))
    ranks = np.argsort(reverse_cuthill_mckee(graph, symmetric_mode=True))
    order = np.argsort(ranks[labels], kind="stable")
    if m < arcs.size:
        count = max(space.k, min(N_LINKS, space.k * arcs.size // m))
        landmarks = np.argsort(order)[space.targets]
        nearest = _to_nearest(arcs.renumbered(order), landmarks, min(count, m - 1))
        edges = join([nearest, *_thinned(graph, count)])
        graph = symmetric_graph(m, edges)
    small = GraphSpace(
        unit=space.unit,
        base=space.base.subset(space.targets),
        graph=graph,
        targets=np.arange(m),
        k=min(space.k, m),
    )
    return small, Cells(distances, labels, order)


def _borders(graph: csr_array, distances: Floats, labels: Ints) -> Edges:
    """The paths from landmark to landmark over each link between two cells."""
    tails, heads, lengths = edges_of(graph)
    crossing = np.flatnonzero(labels[tails] < labels[heads])
    tails, heads = tails[crossing], heads[crossing]
    lengths = distances[tails] + lengths[crossing] + distances[heads]
    return labels[tails], labels[heads], lengths


def _thinned(graph: csr_array, count: int) -> list[Edges]:
    """Each vertex's shortest links, and a spanning tree so that they connect.

    In many dimensions a cell touches hundreds of others, and few of those matter.
    """
    from scipy.sparse.csgraph import minimum_spanning_tree

    tails, heads, lengths = edges_of(graph)
    order = np.lexsort((lengths, tails))
    kept = order[np.arange(len(order)) - graph.indptr[tails] < count]
    # SciPy takes a length of 0 for no edge.
    positive = csr_array((np.maximum(lengths, 1e-300), heads, graph.indptr))
    tree = edges_of(csr_array(minimum_spanning_tree(positive)))
    return [(tails[kept], heads[kept], lengths[kept]), tree]


def _to_nearest(arcs: Arcs, landmarks: Ints, count: int) -> Edges:
    m, sources = len(landmarks), np.sort(landmarks).astype(np.intp)
    landmark_at = np.full(arcs.size, -1, np.int32)
    landmark_at[landmarks] = np.arange(m)
    # Each finds itself first.
    lengths, heads = np.empty((m, count + 1)), np.empty((m, count + 1), np.int32)

    def search(own: slice) -> None:
        dijkstra.to_nearest(*arcs, sources[own], landmark_at, lengths[own], heads[own])

    # A task first clears a label for every vertex, so it needs many sources.
    blocks = spans(m, 200 * count * arcs.size / m, max(1, m // 100))
    each(search, blocks, "shortest paths")
    return landmark_at[sources].repeat(count + 1), heads.ravel(), lengths.ravel()
