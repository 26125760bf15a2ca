"""Geodesic distances: the lengths of shortest paths through the neighbour graph."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.machine import require_memory
from lowdim._core.records import record
from lowdim._core.types import Data, Floats, Ints, Precision
from lowdim._data.edges import components
from lowdim._data.spaces.keys import Keys, first_of_each
from lowdim._data.spaces.precomputed import MatrixSpace
from lowdim._data.spaces.space import FEW_ROWS, Space
from lowdim._data.table import Table
from lowdim._graph.informative import IdleLinks
from lowdim._graph.partial_rows import graph_index
from lowdim._graph.paths import Router
from lowdim._graph.search.index import Index
from lowdim._graph.ties import TIED_IN_DOUBLE, nearest_known
from lowdim._kernels.graphs import paths

# If one link is this many times longer than the median, a float32 path through it keeps
# only two digits of the other links.
FLOAT32_RANGE = 1e5


@record("graph_space")
class GraphSpace(Space):
    """The rows of `base` are the vertices, and `targets` the reference rows among them.

    A new row enters the graph through its k nearest vertices, or those of them that
    are within `radius`. A large graph has an `index` to find them.
    """

    base: Annotated[Space, "v d"]
    graph: Annotated[csr_array, "v v"]
    targets: Annotated[Ints, "m < v"]
    k: int
    radius: float | None = None
    index: Annotated[Index | None, "v d"] = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.targets), self.base.shape[1]

    @property
    def cost(self) -> float:
        routing = self.k * len(self) / 2 if self._has_landmarks else self.graph.nnz
        return self.search.cost + routing

    @property
    def least_block(self) -> int:
        # The larger a block, the closer together lie the sources of each sweep.
        least = 1 if self._has_landmarks else 16 * paths.GROUP
        return max(least, self.search.least_block)

    @property
    def is_sparse(self) -> bool:
        return self.base.is_sparse

    @property
    def vectors(self) -> Floats | None:
        return None if self.base.vectors is None else self.in_base.vectors

    @property
    def anchors(self) -> Floats | None:
        return None if self.base.vectors is None else self.in_base.anchors

    @functools.cached_property
    def keys(self) -> Keys:
        return self.base.keys[self.targets]

    @functools.cached_property
    def in_base(self) -> Space:
        """The reference rows, under the metric that gives the links their lengths."""
        everything = np.array_equal(self.targets, np.arange(len(self.base)))
        return self.base if everything else self.base.subset(self.targets)

    @functools.cached_property
    def search(self) -> Index:
        """What finds a new row's nearest vertices."""
        return graph_index(self.base) if self.index is None else self.index

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        if issparse(X) and isinstance(self.base, MatrixSpace):
            return self.base.read_edges(X)
        return self.base.read(X, columns)

    def subset(self, indices: Ints) -> Self:
        return dataclasses.replace(self, targets=self.targets[indices])

    def detached(self) -> Self:
        if self.index is None:
            return dataclasses.replace(self, base=self.base.detached())
        index = self.index.detached()
        space = dataclasses.replace(self, base=index.space, index=index)
        vars(space)["_tables"] = self._tables  # They took a search of the whole graph.
        return space

    def own_rows(self, indices: Ints) -> Any:
        return self.base.own_rows(self.targets[indices])

    def twins(self) -> Ints:
        return first_of_each(self.targets)

    def in_locality_order(self) -> tuple[Self, Ints]:
        """The distinct rows, with close numbers for neighbours, and where each is."""
        ranks = self._router.rank[self.targets]
        _, firsts, position = np.unique(ranks, return_index=True, return_inverse=True)
        return self.subset(firsts), position

    def distances(self, rows: Any, dtype: Precision) -> Floats:
        lengths, entries = self._entries(rows)
        out = np.empty((len(entries), len(self)), dtype)
        if self._has_landmarks:
            paths.extend(self.table(dtype), entries, lengths.astype(dtype), out)
        else:
            self._router.fill(entries, lengths, self.targets, out)
        return out

    def own_distances(self, indices: Ints, dtype: Precision) -> Floats:
        out = np.empty((len(indices), len(self)), dtype)
        return self._from_vertices(self.targets[indices], self.targets, out)

    def own_blocks(self) -> Sequence[Ints]:
        return self._router.groups(self.targets)

    def matrix(self, dtype: Precision) -> Floats:
        if self.index is not None and self._has_landmarks:
            # Placing the other rows needs the table anyway.
            return self.table(self.descent_precision())[self.targets].astype(dtype)
        return self._from_vertices(self.targets, self.targets, self._allocate(dtype))

    def descent_precision(self) -> Precision:
        """float32, unless a link is so long that it would swallow the others."""
        lengths = self.graph.data
        usual = np.median(lengths[:: max(1, len(lengths) // 1000)])
        is_uneven = lengths.max() > FLOAT32_RANGE * usual
        return np.float64 if is_uneven or len(self.base) <= FEW_ROWS else np.float32

    def table(self, dtype: Precision) -> Floats:
        """The paths between every vertex and every target, found from the targets."""
        if dtype not in self._tables:
            v, m = len(self.base), len(self)
            job = f"The table of paths from {m:,} landmarks to {v:,} rows"
            require_memory(v * m * np.dtype(dtype).itemsize, job, "Lower landmarks.")
            table = np.empty((v, m), dtype)
            self._from_vertices(self.targets, np.arange(v), table.T)
            self._tables[dtype] = table
        return self._tables[dtype]

    def _entries(self, rows: Any) -> tuple[Floats, Ints]:
        """The vertices through which new rows enter, and how far each is.

        An entry that is not to be used repeats the nearest.
        """
        if issparse(rows) and self.base.takes_edges:
            most = np.diff(rows.indptr).max()
            lengths, entries = nearest_known(self.base, rows, most)
            return lengths, entries.astype(np.intp)
        lengths, entries = self.search.nearest(rows, self.k)
        unused = self._idle_links.of_new(rows, lengths)
        if self.radius is not None:
            unused |= lengths > self.radius * (1 + TIED_IN_DOUBLE)
        if self.index is not None:
            # A training row must enter at its own vertex alone. An approximate search
            # might find it a neighbour that its links lack, and so shorten its paths.
            unused |= lengths[:, :1] == 0
        lengths = np.where(unused, lengths[:, :1], lengths)
        return lengths, np.where(unused, entries[:, :1], entries).astype(np.intp)

    def _from_vertices(self, sources: Ints, targets: Ints, out: Floats) -> Floats:
        self._router.fill(sources[:, None], np.zeros((len(sources), 1)), targets, out)
        return out

    @functools.cached_property
    def _idle_links(self) -> IdleLinks:
        return IdleLinks(self.base)

    @functools.cached_property
    def _router(self) -> Router:
        return Router(self.graph)

    @property
    def _has_landmarks(self) -> bool:
        """Whether the targets are so few that a table of the paths to them pays."""
        return 2 * len(self) <= len(self.base)

    @functools.cached_property
    def _tables(self) -> dict[type, Floats]:
        return {}

    def _is_consistent(self) -> bool:
        graph = self.graph
        return (
            super()._is_consistent()
            and not isinstance(self.base, GraphSpace)
            and 1 <= self.k <= len(self.base)
            and graph.nnz > 0
            and graph.data.min() >= 0
            and (graph != graph.T).nnz == 0
            and components(graph)[0] == 1
        )


def straightened(space: Space) -> Space:
    """The same rows under a straight metric, unless only their graph is known."""
    if isinstance(space, GraphSpace) and space.base.keeps_distances:
        return space.in_base
    return space


def vertex_index(space: Space) -> Index:
    """What finds the rows that lie nearest to a new one in a straight line."""
    if isinstance(space, GraphSpace):
        return space.index or Index(space=space.base)
    return Index(space=space)
