"""Joining the parts of a disconnected graph through their closest pairs.

Among few vertices, all pairs are measured. Beyond that, a small part asks the index for
more neighbours than it has members. A large part is paired with another through a few
candidates, and the two ends of the edge then take turns to move to the nearest row of
their own part. That finds the closest pair of convex parts, and a close pair of any.
"""

import functools

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._core.warnings import warn
from lowdim._data.edges import (
    Edges,
    as_graph,
    components,
    describe_parts,
    edges_of,
    join,
    symmetric_graph,
)
from lowdim._data.spaces.space import Space
from lowdim._graph.search.exact import ExactSearch
from lowdim._graph.search.index import Index
from lowdim._graph.search.tuning import DEFAULT_RECALL, EXACT_SEARCH_ROWS, tuned_index
from lowdim._graph.ties import nearest_of

# A part of up to this many rows finds its way out by asking for more neighbours.
SMALL_PART = 32
# Between larger parts, all pairs among this many sampled rows are measured.
N_CANDIDATES = 2000
# How often an end of a bridge moves. Between convex parts, more turns gain nothing.
N_TURNS = 3

# A part is measured in pieces of this many rows, which bounds the memory.
PIECE_ROWS = 8192


def bridged(index: Index, graph: csr_array, vertex_of: Ints) -> csr_array:
    """Connect a graph of the index's rows, by the rounds of Borůvka's algorithm.

    `vertex_of` has the vertex of each of the caller's rows, for the warning.
    """
    count, labels = components(graph)
    if count == 1:
        return graph
    warn(
        f"The neighbour graph has {describe_parts(labels[vertex_of])}. They were "
        "joined through their closest pairs, so distances between parts are "
        "rough. Raise k or radius to connect them."
    )
    core, numbers = index.core
    bridging, labels, bridges = Bridging(core), labels[numbers], []
    while count > 1:
        tails, heads, lengths = bridging.shortest(labels)
        bridges.append((numbers[tails], numbers[heads], lengths))
        joined = np.ones(len(tails)), (labels[tails], labels[heads])
        count, merged = components(csr_array(joined, shape=(count, count)))
        labels = merged[labels]
    added = symmetric_graph(graph.shape[0], join(bridges))
    return as_graph(graph.shape[0], [edges_of(graph), edges_of(added)])


class Bridging:
    def __init__(self, index: Index) -> None:
        self.space, self._given = index.space, index
        self.rng = np.random.default_rng(0)

    def shortest(self, labels: Ints) -> Edges:
        """The shortest edges out of some of the parts, but not out of the largest."""
        if len(labels) <= EXACT_SEARCH_ROWS:
            return _among_all(self.space, labels, np.bincount(labels).argmax())
        sizes = np.bincount(labels)
        if sizes.min() <= SMALL_PART:
            return self._by_index(labels, sizes)
        return self._by_candidates(labels, sizes)

    def _by_index(self, labels: Ints, sizes: Ints) -> Edges:
        tails = np.flatnonzero(sizes[labels] <= SMALL_PART)
        index, k = self._index, int(sizes[labels[tails]].max())

        def leave(own: Ints) -> tuple[Ints, Floats]:
            lengths, heads = index.from_own(own, k)
            outside = labels[heads] != labels[own, None]
            first = np.arange(len(own)), outside.argmax(axis=1)
            return heads[first], lengths[first]

        leave(tails[:1])  # Fills the index's caches on all workers.
        least = max(1, min(index.least_block, int(2**24 / index.cost)))
        blocks = [tails[some] for some in spans(len(tails), index.cost, least)]
        found = zip(*each(leave, blocks, "joining parts"), strict=True)
        return _least_of_each(self.space, labels, tails, *map(np.concatenate, found))

    def _by_candidates(self, labels: Ints, sizes: Ints) -> Edges:
        shuffled = self.rng.permutation(len(labels))
        by_part = shuffled[np.argsort(labels[shuffled], kind="stable")]
        parts = np.split(by_part, np.cumsum(sizes)[:-1])
        quota = max(1, N_CANDIDATES // len(parts))
        candidates = np.union1d(
            shuffled[:N_CANDIDATES], np.concatenate([part[:quota] for part in parts])
        )
        tails, heads, lengths = _among_all(
            self.space.subset(candidates), labels[candidates], sizes.argmax()
        )
        tails, heads = candidates[tails], candidates[heads]
        for _ in range(N_TURNS):
            moved, lengths = self._nearest_within(parts, labels[heads], tails)
            tails, heads = moved, tails
        return tails, heads, lengths

    def _nearest_within(
        self, parts: list[Ints], wanted: Ints, rows: Ints
    ) -> tuple[Ints, Floats]:
        """For each of the rows, the nearest in the part that it wants."""

        def search(job: tuple[Ints, Ints]) -> tuple[Ints, Ints, Floats]:
            asking, piece = job
            within = ExactSearch(self.space.subset(piece))
            lengths, at = within.nearest(self.space.own_rows(rows[asking]), 1)
            return asking, piece[at[:, 0]], lengths[:, 0]

        jobs = [
            (np.flatnonzero(wanted == part), parts[part][at : at + PIECE_ROWS])
            for part in np.unique(wanted)
            for at in range(0, len(parts[part]), PIECE_ROWS)
        ]
        found = zip(*each(search, jobs, "joining parts"), strict=True)
        edges = map(np.concatenate, found)
        return _least_of_each(self.space, np.arange(len(rows)), *edges)[1:]

    @functools.cached_property
    def _index(self) -> Index:
        if type(self._given) is not Index:
            return self._given
        return tuned_index(self.space, SMALL_PART, DEFAULT_RECALL, self.rng)


def _among_all(space: Space, labels: Ints, spared: np.intp) -> Edges:
    def leave(own: Ints) -> tuple[Ints, Floats]:
        distances = space.own_distances(own, np.float64)
        np.putmask(distances, labels[own, None] == labels, np.inf)
        lengths, heads = nearest_of(space, distances, 1, space.keys[own])
        return heads[:, 0], lengths[:, 0]

    tails = np.flatnonzero(labels != spared)
    blocks = [tails[some] for some in spans(len(tails), 4 * space.cost, 12)]
    found = zip(*each(leave, blocks, "joining parts"), strict=True)
    return _least_of_each(space, labels, tails, *map(np.concatenate, found))


def _least_of_each(
    space: Space, labels: Ints, tails: Ints, heads: Ints, lengths: Floats
) -> Edges:
    """The shortest edge for each label that a tail has, in the labels' order."""
    # Lengths that are equal in float32 are tied, and the heads' keys decide.
    order = np.lexsort((space.keys[heads], lengths.astype(np.float32)))
    best = order[np.unique(labels[tails[order]], return_index=True)[1]]
    return tails[best], heads[best], lengths[best]
