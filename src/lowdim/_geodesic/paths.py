"""Shortest paths through a connected graph, from groups of sources."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._kernels import paths

N_PIVOTS = 5

# Past this many visits a vertex, one Dijkstra search a source is quicker.
MAX_VISITS = 100


class Router:
    """A graph, renumbered so that vertices with close numbers lie close together.

    That makes consecutive sources a good group for the sweep kernel, and keeps a
    vertex's neighbours in cache.
    """

    def __init__(self, graph: csr_array) -> None:
        self.graph = graph
        order = _locality_order(graph)
        self.rank = np.argsort(order)
        rows = graph[order]
        self._heads = self.rank[rows.indices].astype(np.int32)
        self._first_edge = rows.indptr.astype(np.intp)
        self._lengths = {
            4: rows.data.astype(np.float32),
            8: rows.data.astype(np.float64),
        }

    def groups(self, vertices: Ints) -> list[Ints]:
        """Positions in `vertices`, in groups that lie close together."""
        order = np.argsort(self.rank[vertices], kind="stable")
        return [
            order[at : at + paths.GROUP] for at in range(0, len(order), paths.GROUP)
        ]

    def fill(self, entries: Ints, lengths: Floats, targets: Ints, out: Floats) -> None:
        """Set out[s, t] to the shortest path from source s to the vertex targets[t].

        Source s enters the graph at the vertices entries[s], after lengths[s].
        """
        graph = (self._lengths[out.itemsize], self._heads, self._first_edge)
        doors, goals = self.rank[entries], self.rank[targets]
        lengths = lengths.astype(out.dtype, copy=False)

        def route(group: Ints) -> None:
            sources = (doors[group], lengths[group])
            if not paths.sweep(*graph, *sources, goals, out, group, MAX_VISITS):
                for s in group:
                    out[s] = _dijkstra(self.graph, entries[s], lengths[s])[targets]

        def route_all(batch: slice) -> None:
            for group in groups[batch]:
                route(group)

        groups = self.groups(entries[:, 0])
        each(route_all, spans(len(groups), 20 * self.graph.nnz), "shortest paths")


def _dijkstra(graph: csr_array, entries: Ints, lengths: Floats) -> Floats:
    """Paths from one more vertex, which has edges of these lengths to `entries`."""
    from scipy.sparse.csgraph import dijkstra

    n = graph.shape[0]
    parts = (
        np.append(graph.data, lengths),
        np.append(graph.indices, entries).astype(np.int32),
        np.append(graph.indptr, graph.nnz + len(entries)).astype(np.int32),
    )
    return dijkstra(csr_array(parts, shape=(n + 1, n + 1)), indices=n)[:n]


def _locality_order(graph: csr_array) -> Ints:
    """Halve the vertices again and again, by their distances to far-flung pivots."""
    n = graph.shape[0]
    order = np.arange(n)
    if n <= 4 * paths.GROUP:
        return order
    reach, nearest_pivot = np.empty((N_PIVOTS, n)), np.full(n, np.inf)
    for distances in reach:
        distances[:] = _dijkstra(graph, np.array([nearest_pivot.argmax()]), np.zeros(1))
        np.minimum(nearest_pivot, distances, out=nearest_pivot)

    pending = [order]
    while pending:
        part = pending.pop()
        if len(part) > paths.GROUP:
            spread = reach[:, part]
            widest = (spread.max(axis=1) - spread.min(axis=1)).argmax()
            half = -(-len(part) // paths.GROUP) // 2 * paths.GROUP
            part[:] = part[spread[widest].argpartition(half)]
            pending += [part[:half], part[half:]]
    return order
