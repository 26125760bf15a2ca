"""The space of curvilinear distances: shortest paths through a neighbour graph."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.machine import require_memory
from lowdim._core.numerics.norms import power_of_two
from lowdim._core.records import record
from lowdim._core.types import Data, Floats, Ints, Precision
from lowdim._data.options import check_count
from lowdim._data.spaces.copies import first_of_each
from lowdim._data.spaces.precomputed import MatrixSpace
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.ties import Keys
from lowdim._data.table import Table
from lowdim._graph import graphs
from lowdim._graph.informative import idle_links
from lowdim._graph.partial_rows import graph_index
from lowdim._graph.paths import Router
from lowdim._graph.search.exact import TIE
from lowdim._graph.search.index import Index
from lowdim._kernels.graphs import paths

# Enough to connect a randomly sampled sheet, and few enough not to cross its folds.
DEFAULT_K = 10

# Under a radius, a new row enters the graph through at most this many vertices.
MAX_ENTRIES = 64


def graph_space(base: Space, k: int | None, radius: float | None) -> "GraphSpace":
    """Link the distinct rows of `base`, so that twins cannot crowd out neighbours."""
    check_k(k, len(base))
    return exact_graph_space(*vertices(base), k, radius)


def check_k(k: int | None, n: int) -> None:
    if k is not None:
        check_count("k", k, most=n - 1, why=f"There are {n} rows to link")


def exact_graph_space(
    base: Space, vertex_of: Ints, k: int | None, radius: float | None
) -> "GraphSpace":
    index = graph_index(base)
    core = index.core[0].space
    if radius is None:
        k = k or DEFAULT_K
        edges = graphs.nearest_edges(core, k)
    else:
        k, radius = MAX_ENTRIES, radius / base.unit
        edges = graphs.radius_edges(core, radius)
    return linked_space(base, edges, vertex_of, k, radius, index)


def vertices(space: Space) -> tuple[Space, Ints]:
    """The distinct rows of a space, and the vertex of each of its rows."""
    base, vertex_of = space.distinct()
    require_two(base)
    return base, vertex_of


def require_two(vertices: Space) -> None:
    if len(vertices) < 2:
        raise ValueError("All rows are equal, so there is no graph to follow.")


def linked_space(
    base: Space,
    edges: graphs.Edges,
    targets: Ints,
    k: int,
    radius: float | None = None,
    index: Index | None = None,
) -> "GraphSpace":
    """With an `index` of the base, the edges are numbered as its `core` is."""
    return GraphSpace(
        unit=base.unit,
        base=base,
        graph=graphs.connected_graph(index or Index(space=base), edges, targets),
        targets=targets,
        k=min(k, len(base)),
        radius=radius,
    )


def as_graph(space: Space) -> "GraphSpace":
    """The space of a method whose metric is always curvilinear."""
    assert isinstance(space, GraphSpace)
    return space


def given_graph_space(table: Table) -> tuple[Table, "GraphSpace"]:
    """A sparse matrix as the graph: each stored entry is an edge, both ways."""
    tails, heads, lengths = graphs.edges_of(table.values)
    unit = power_of_two(float(lengths.max(initial=0)))
    lengths = np.maximum(lengths, 0, dtype=np.float64) / unit
    graph = graphs.symmetric_graph(table.n, (tails, heads, lengths))
    count, labels = graphs.components(graph)
    if count > 1:
        raise ValueError(
            f"The graph has {graphs.describe_parts(labels)}, and nothing says how far "
            "apart they are. Add edges between them, or pass the dense distances."
        )
    everything = np.arange(table.n)
    # With an edge to itself, each row is placed as the vertex that it is.
    loops = (everything, everything, np.zeros(table.n))
    tails, heads, lengths = graphs.join([graphs.edges_of(graph), loops])
    rows = csr_array((lengths * unit, (tails, heads)), dtype=table.dtype)
    return Table(rows), GraphSpace(
        unit=unit,
        base=MatrixSpace(unit=unit, columns=everything, width=table.n),
        graph=graph,
        targets=everything,
        k=min(DEFAULT_K, table.n),
        radius=None,
    )


@record("graph_space")
class GraphSpace(Space):
    """The rows of `base` are the vertices, and `targets` the reference rows among them.

    A new row enters the graph through its k nearest vertices, or those of them that
    are within `radius`.
    """

    base: Annotated[Space, "v d"]
    graph: Annotated[csr_array, "v v"]
    targets: Annotated[Ints, "m < v"]
    k: int
    radius: float | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.targets), self.base.shape[1]

    @property
    def cost(self) -> float:
        return self.base.cost + (
            self.k * len(self) / 2 if self._few else self.graph.nnz
        )

    @property
    def least_block(self) -> int:
        # The larger a block, the closer together lie the sources of each sweep.
        return self.base.least_block if self._few else 16 * paths.GROUP

    @property
    def is_sparse(self) -> bool:
        return self.base.is_sparse

    @property
    def vectors(self) -> Floats | None:
        return None if self.base.vectors is None else self._targeted.vectors

    @property
    def anchors(self) -> Floats | None:
        return None if self.base.vectors is None else self._targeted.anchors

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        if issparse(X) and self.base.takes_edges:
            return self.base.read_edges(X)
        return self.base.read(X, columns)

    def subset(self, indices: Ints) -> Self:
        return dataclasses.replace(self, targets=self.targets[indices])

    def detached(self) -> Self:
        return dataclasses.replace(self, base=self.base.detached())

    def own_rows(self, indices: Ints) -> Any:
        return self.base.own_rows(self.targets[indices])

    def twins(self) -> Ints:
        return first_of_each(self.targets)

    def _near_twins(self) -> Ints:
        return np.arange(len(self))  # Each vertex already stands for its copies.

    def copied(self, rows: Any, distances: Floats, nearest: Ints) -> Ints:
        if not self.base.keeps_distances:
            return np.where(distances[:, 0] > 0, -1, nearest[:, 0])
        return self._targeted.copied(rows, distances, nearest)

    def _own_keys(self) -> Keys:
        return self.base.own_keys[self.targets]

    def straight(self) -> Space:
        """The reference rows under the base metric, unless only the graph is known."""
        return self._targeted if self.base.keeps_distances else self

    def vertices(self) -> Space:
        return self.base

    def in_locality_order(self) -> tuple[Self, Ints]:
        """As `distinct`, in an order that gives neighbours close numbers."""
        ranks = self._router.rank[self.targets]
        _, firsts, position = np.unique(ranks, return_index=True, return_inverse=True)
        return self.subset(firsts), position

    def spacings(self) -> Floats:
        """The mean length of each reference row's links."""
        means = self.graph.sum(axis=1) / np.diff(self.graph.indptr)
        return np.maximum(means[self.targets], 1e-9 * means.max() + 1e-30)

    def links(self) -> graphs.Edges:
        """The edges among the reference rows, which must include every vertex.

        Lengths are in the data's units. A twin hangs on its first by a length of 0.
        """
        tails, heads, lengths = graphs.edges_of(self.graph)
        row_of = np.unique(self.targets, return_index=True)[1]
        twins = (np.arange(len(self)), self.twins(), np.zeros(len(self)))
        return graphs.join([(row_of[tails], row_of[heads], lengths * self.unit), twins])

    def distances(self, rows: Any, dtype: Precision) -> Floats:
        lengths, entries = self._entries(rows)
        out = np.empty((len(entries), len(self)), dtype)
        if self._few:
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
        return self._from_vertices(self.targets, self.targets, self._allocate(dtype))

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
        if issparse(rows) and self.base.takes_edges:
            lengths, entries = self.base.nearest_known(rows, np.diff(rows.indptr).max())
            return lengths, entries.astype(np.intp)
        lengths, entries = self._search.nearest(rows, self.k)
        unused = idle_links(self.base, rows, lengths)
        if self.radius is not None:
            unused |= lengths > self.radius * (1 + TIE)
        lengths = np.where(unused, lengths[:, :1], lengths)
        return lengths, np.where(unused, entries[:, :1], entries)

    def _from_vertices(self, sources: Ints, targets: Ints, out: Floats) -> Floats:
        self._router.fill(sources[:, None], np.zeros((len(sources), 1)), targets, out)
        return out

    @functools.cached_property
    def _targeted(self) -> Space:
        everything = np.array_equal(self.targets, np.arange(len(self.base)))
        return self.base if everything else self.base.subset(self.targets)

    @functools.cached_property
    def _search(self) -> Index:
        return graph_index(self.base)

    @functools.cached_property
    def _router(self) -> Router:
        return Router(self.graph)

    @property
    def _few(self) -> bool:
        """Whether the targets are landmarks, so that a table of paths pays."""
        return 2 * len(self) <= len(self.base)

    @functools.cached_property
    def _tables(self) -> dict[type, Floats]:
        return {}

    def _is_consistent(self) -> bool:
        graph = self.graph
        return (
            super()._is_consistent()
            and self.base.vertices() is self.base
            and 1 <= self.k <= len(self.base)
            and graph.nnz > 0
            and graph.data.min() >= 0
            and (graph != graph.T).nnz == 0
            and graphs.components(graph)[0] == 1
        )
