"""Shortest paths through a connected graph, from groups of sources."""

import functools
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.threads import each, spans, tick
from lowdim._core.types import Floats, Ints
from lowdim._kernels.graphs import dijkstra, paths

# Vertices are put in order of locality by their distances to this many pivots.
N_PIVOTS = 5

# A larger graph is ordered more coarsely, since its sources lie far apart anyway.
FINELY_ORDERED = 50_000

# A sweep from a group of sources gives up after this many visits to the average vertex.
# One Dijkstra search for each source is then quicker.
MAX_VISITS = 100

# A group's sources lie far apart if their numbers span this many vertices.
SCATTERED = 512


class Arcs(NamedTuple):
    """A graph as the kernels take it."""

    lengths: Floats
    heads: Ints
    first_edge: Ints

    @classmethod
    def of(cls, graph: csr_array) -> Self:
        return cls(
            np.ascontiguousarray(graph.data, np.float64),
            np.ascontiguousarray(graph.indices, np.int32),
            graph.indptr.astype(np.intp),
        )

    @property
    def size(self) -> int:
        return len(self.first_edge) - 1

    def renumbered(self, order: Ints) -> "Arcs":
        """Vertex i becomes the one that was order[i]."""
        shape = self.size, self.size
        starts = self.first_edge.astype(np.int32 if len(self.heads) < 2**31 else int)
        rows = Arcs.of(csr_array((self.lengths, self.heads, starts), shape)[order])
        return rows._replace(heads=np.argsort(order).astype(np.int32)[rows.heads])

    def from_nearest(
        self, entries: Ints, lengths: Floats | None = None
    ) -> tuple[Floats, Ints]:
        """Each vertex's path from the nearest of `entries`, and its place among them.

        The paths start with `lengths`, or else with 0.
        """
        found = np.empty(self.size), np.empty(self.size, np.int32)
        starts = np.zeros(len(entries)) if lengths is None else lengths.astype(float)
        dijkstra.from_nearest(*self, entries.astype(np.intp), starts, *found)
        tick("", 0)
        return found


class Router:
    """A graph, renumbered so that vertices with close numbers lie close together.

    That makes consecutive sources a good group for the sweep kernel, and keeps a
    vertex's neighbours in cache.
    """

    def __init__(self, graph: csr_array) -> None:
        arcs = Arcs.of(graph)
        self._reach = _from_pivots(arcs)
        order = _locality_order(self._reach)
        self.rank, self._arcs = np.argsort(order), arcs.renumbered(order)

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
        graph = self._single if out.dtype == np.float32 else self._arcs
        no_detours = np.empty((0, graph.size), np.int32)
        groups = self.groups(entries[:, 0])
        entries, goals = self.rank[entries], self.rank[targets]
        lengths = lengths.astype(out.dtype, copy=False)

        def route(group: Ints) -> None:
            scattered = np.ptp(entries[group, 0]) > SCATTERED
            detours = self._detours if scattered else no_detours
            job = (*graph, detours, entries[group], lengths[group], goals, out, group)
            if not paths.sweep(*job, MAX_VISITS):
                for s in group:
                    out[s] = self._arcs.from_nearest(entries[s], lengths[s])[0][goals]

        def route_all(batch: slice) -> None:
            for group in groups[batch]:
                route(group)

        each(route_all, spans(len(groups), 20 * len(graph.heads)), "shortest paths")

    @functools.cached_property
    def _single(self) -> Arcs:
        return self._arcs._replace(lengths=self._arcs.lengths.astype(np.float32))

    @functools.cached_property
    def _detours(self) -> Ints:
        """The vertices in order of their distance from each pivot."""
        return self.rank.astype(np.int32)[np.argsort(self._reach, axis=1)]


def _from_pivots(graph: Arcs) -> Floats:
    """The paths from a few far-flung vertices, unless the graph is small."""
    count = N_PIVOTS if graph.size > 4 * paths.GROUP else 0
    reach, nearest_pivot = np.empty((count, graph.size)), np.full(graph.size, np.inf)
    for distances in reach:
        distances[:] = graph.from_nearest(np.array([nearest_pivot.argmax()]))[0]
        np.minimum(nearest_pivot, distances, out=nearest_pivot)
    return reach


def _locality_order(reach: Floats) -> Ints:
    """Halve the vertices again and again, by their distances to the pivots."""
    order = np.arange(reach.shape[1])
    leaf = paths.GROUP * max(1, len(order) // FINELY_ORDERED)
    pending = [order] if len(reach) else []
    while pending:
        part = pending.pop()
        if len(part) > leaf:
            spread = reach[:, part]
            widest = (spread.max(axis=1) - spread.min(axis=1)).argmax()
            half = -(-len(part) // paths.GROUP) // 2 * paths.GROUP
            part[:] = part[spread[widest].argpartition(half)]
            pending += [part[:half], part[half:]]
    return order
