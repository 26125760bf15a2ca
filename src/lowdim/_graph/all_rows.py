"""The graph of every row of a table, at any size or from a search that is given."""

import dataclasses
import functools
from typing import Annotated, Any, Self

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.records import fields_of, record
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints, Precision
from lowdim._data.spaces.metrics import Curvilinear
from lowdim._data.spaces.space import Space
from lowdim._graph import graphs
from lowdim._graph.given import EdgeIndex
from lowdim._graph.graph_space import (
    DEFAULT_K,
    GraphSpace,
    as_graph,
    check_k,
    exact_graph_space,
    linked_space,
    require_two,
    vertices,
)
from lowdim._graph.neighborhoods import Neighborhoods, tuned_graph_index
from lowdim._graph.partial_rows import graph_index
from lowdim._graph.reuse import reused_neighborhoods
from lowdim._graph.search.index import Index
from lowdim._graph.search.tuning import EXACT_SEARCH_ROWS
from lowdim._graph.source import Source

# In a large graph, a radius links a row to at most this many. More rows in the same
# radius would otherwise make the links grow as N².
MOST_IN_RADIUS = 32

# Beside a link this many times longer, float32 keeps two digits of a usual one.
FLOAT32_RANGE = 1e5


@record("indexed_graph_space")
class IndexedGraphSpace(GraphSpace):
    """A graph too large to measure a new row against every vertex."""

    index: Annotated[Index, "v d"]

    @property
    def cost(self) -> float:
        return super().cost - self.base.cost + self.index.cost

    @property
    def least_block(self) -> int:
        return max(super().least_block, self.index.least_block)

    def detached(self) -> Self:
        index = self.index.detached()
        space = dataclasses.replace(self, base=index.space, index=index)
        vars(space)["_tables"] = self._tables  # They took a search of the whole graph.
        return space

    def search_index(self) -> Any:
        return self.index

    def matrix(self, dtype: Precision) -> Floats:
        if not self._few:
            return super().matrix(dtype)
        return self.table(self.descent_precision())[self.targets].astype(dtype)

    def descent_precision(self) -> Precision:
        """float32, unless a link is so long that it would swallow the others."""
        lengths = self.graph.data
        usual = np.median(lengths[:: max(1, len(lengths) // 1000)])
        return np.float64 if lengths.max() > FLOAT32_RANGE * usual else np.float32

    def _entries(self, rows: Any) -> tuple[Floats, Ints]:
        lengths, entries = super()._entries(rows)
        # An approximate search may show a vertex short cuts that its links lack.
        is_vertex = lengths[:, :1] == 0
        entries = np.where(is_vertex, entries[:, :1], entries).astype(np.intp)
        return np.where(is_vertex, 0, lengths), entries

    @functools.cached_property
    def _search(self) -> Any:
        return self.index


def link_all(source: Source, neighbors: Any = None) -> GraphSpace:
    """Row i is the space's reference row i. A large graph has an index."""
    metric, n = source.metric, source.table.n
    assert isinstance(metric, Curvilinear)
    if source.is_graph:
        given = as_graph(source.space())
        return _indexed(given, EdgeIndex(space=given.base))
    check_k(metric.k, n)
    k = MOST_IN_RADIUS if metric.radius else metric.k or DEFAULT_K
    require_memory(70 * n * k, f"A graph of {n:,} rows with k={k}", "Lower k.")
    # Apart from the caller's, so that a map is the same whoever made the search.
    rng = np.random.default_rng(0)
    straight = source.straight_space(np.arange(n))
    if neighbors is not None:
        # Those beyond the k-th may be tied with it.
        wanted = k if n > EXACT_SEARCH_ROWS else 2 * k
        near = reused_neighborhoods(neighbors, straight, metric.base, wanted, k, rng)
        require_two(near.space)
        if len(near) <= EXACT_SEARCH_ROWS and source.table.dtype is np.float32:
            near = _measured_again(near)
        return _from_lists(near, k, None)
    base, vertex_of = vertices(straight)
    if len(base) <= EXACT_SEARCH_ROWS:
        space = exact_graph_space(base, vertex_of, metric.k, metric.radius)
        return _indexed(space, graph_index(base))
    radius = metric.radius and metric.radius / base.unit
    if radius:  # One too wide even for a sample is a mistake, which the cap would hide.
        sample = np.linspace(0, len(base) - 1, EXACT_SEARCH_ROWS).astype(np.intp)
        graphs.require_radius(base.subset(sample), radius)
    index = tuned_graph_index(base, k, rng)
    near = Neighborhoods(index, vertex_of, *index.among_own(min(k, len(base) - 1)))
    return _from_lists(near, k, radius)


def _indexed(space: GraphSpace, index: Index) -> GraphSpace:
    if len(space) <= EXACT_SEARCH_ROWS:
        return space
    return IndexedGraphSpace(**fields_of(space), index=index)


def _from_lists(near: Neighborhoods, k: int, radius: float | None) -> GraphSpace:
    edges = graphs.listed_edges(near.in_core(), k, radius)
    space = linked_space(near.space, edges, near.vertex_of, k, radius, near.index)
    return _indexed(space, near.index)


def _measured_again(near: Neighborhoods) -> Neighborhoods:
    """In float64, as a method's own search is, since rounding would change a tear."""
    space: Space = near.space

    def measure(some: slice) -> Floats:
        listed, at = np.unique(near.indices[some], return_inverse=True)
        rows = space.own_rows(np.arange(some.start, some.stop))
        distances = space.subset(listed).distances(rows, np.float64)
        return np.take_along_axis(distances, at.reshape(len(distances), -1), axis=1)

    distances = np.concatenate(each(measure, spans(len(near), np.inf, 24)))
    return Neighborhoods(near.index, near.vertex_of, distances, near.indices)
