"""From rows to a connected graph, through which any two of them have a path."""

import dataclasses

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.machine import require_memory
from lowdim._core.numerics.norms import power_of_two
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.edges import Edges, edges_of, join, symmetric_graph
from lowdim._data.options import check_count
from lowdim._data.source import Source
from lowdim._data.spaces.metrics import Curvilinear
from lowdim._data.spaces.precomputed import MatrixSpace
from lowdim._data.spaces.space import Space, require_matrix
from lowdim._data.table import Table
from lowdim._graph.bridges import bridged
from lowdim._graph.copies import distinct
from lowdim._graph.geodesics import GraphSpace
from lowdim._graph.given import EdgeIndex
from lowdim._graph.graph import DEFAULT_K, Graph, Lists, neighbor_graph, search_again
from lowdim._graph.landmarks.sampling import EXACT_ROWS, random_rows
from lowdim._graph.search.exact import exact_search
from lowdim._graph.search.index import Index
from lowdim._graph.search.tuning import DEFAULT_RECALL, EXACT_SEARCH_ROWS
from lowdim._graph.ties import TIED_IN_DOUBLE

# What an edge takes while the graph is sorted and made symmetric.
EDGE_BYTES = 70

# In a large graph, a radius links a row to at most this many. More rows in the same
# radius would otherwise make the links grow as N².
MOST_IN_RADIUS = 32

# Under a radius, a new row enters a small graph through at most this many vertices.
MOST_ENTRIES = 64

# The paths among m chosen rows may pass through all N rows if m × N is at most this.
FEW_PATHS = 10**8


def space_of(source: Source, rows: Ints | None = None) -> Space:
    """These rows, which are sorted, or else all, under the source's metric."""
    table, n = source.table, source.table.n
    rows = np.arange(n) if rows is None else rows
    if source.paths is None:
        return source.straight_space(rows)
    if source.is_graph:
        return given_geodesics(table).subset(rows)
    # A graph of a few rows alone would cut across the folds, so others join them.
    if len(rows) >= min(n, EXACT_ROWS):
        return geodesics(source.straight_space(rows), source.paths, exact=True)
    require_matrix(len(rows))
    count = n if table.in_memory and len(rows) * n <= FEW_PATHS else EXACT_ROWS
    linked = np.union1d(rows, random_rows(n, count, np.random.default_rng(0)))
    space = geodesics(source.straight_space(linked), source.paths)
    return space.subset(np.searchsorted(linked, rows))


def searched_space(source: Source, rows: Ints) -> Space:
    """As `space_of`, if there is the memory for a search, which copies the rows."""
    table = source.table
    if source.kind == "rows" and not table.is_sparse:
        size = len(rows) * table.d * np.dtype(table.dtype).itemsize
        job = f"Searching {len(rows):,} rows of {table.d:,} columns"
        require_memory(1.5 * size, job, "Use float32, or reduce them with pca first.")
    return space_of(source, rows)


def geodesics(
    space: Space, paths: Curvilinear, *, given: Lists | None = None, exact: bool = False
) -> GraphSpace:
    """The rows of a space, with the shortest paths between them as their distances.

    Among many rows the search for neighbours is approximate, unless `exact`.
    """
    n, radius = len(space), paths.radius and paths.radius / space.unit
    if paths.k is not None:
        check_count("k", paths.k, most=n - 1, why=f"There are {n} rows to link")
    is_large = n > EXACT_SEARCH_ROWS and not exact
    k = _most_within(space, radius, exact) if radius else paths.k or DEFAULT_K
    require_memory(EDGE_BYTES * n * k, f"A graph of {n:,} rows with k={k}", "Lower k.")

    # One more neighbour shows whether the k-th is tied. The seed is fixed, so that a
    # map is the same whether the caller or the method made the search.
    graph = neighbor_graph(
        space,
        k + (not is_large),
        np.random.default_rng(0),
        given=given,
        recall=1 if exact else DEFAULT_RECALL,
    )
    if given is not None and given.distances.dtype == np.float32 and not is_large:
        graph = _measured_in_double(graph)
    is_longer = graph.indices.shape[1] > k
    ties = is_longer or (given is None and len(graph) <= EXACT_SEARCH_ROWS)
    links = symmetric_graph(len(graph), _path_edges(graph, k, radius, ties))
    return GraphSpace(
        unit=graph.space.unit,
        base=graph.space,
        graph=bridged(graph.index, links, graph.vertex_of),
        targets=graph.vertex_of,
        k=min(MOST_ENTRIES if radius and not is_large else k, len(graph)),
        radius=radius,
        index=graph.index if is_large else None,
    )


def hebbian_geodesics(prototypes: Space, table: Table) -> GraphSpace:
    """Competitive Hebbian learning: each row links its two nearest prototypes."""
    base, vertex_of = distinct(prototypes)
    if (m := len(base)) < 2:
        raise ValueError("All rows are equal, so there are no neighbours to link.")
    search = exact_search(base)
    pairs = table.reduce(
        lambda rows, _: np.unique(search.nearest(rows, 2)[1] @ (m, 1)),
        np.union1d,
        cost=base.cost,
        least=base.least_block,
        stage="linking prototypes",
    )
    tails, heads = np.divmod(pairs, m)
    links = symmetric_graph(m, (tails, heads, base.matrix(np.float64)[tails, heads]))
    graph = bridged(Index(space=base), links, vertex_of)
    return GraphSpace(unit=base.unit, base=base, graph=graph, targets=vertex_of, k=2)


def given_geodesics(table: Table) -> GraphSpace:
    """For a table that is itself a connected graph."""
    tails, heads, lengths = edges_of(table.values)
    unit, n = power_of_two(float(lengths.max())), table.n
    lengths = np.divide(lengths, unit, dtype=np.float64)
    base = MatrixSpace(unit=unit, columns=np.arange(n), width=n)
    return GraphSpace(
        unit=unit,
        base=base,
        graph=symmetric_graph(n, (tails, heads, lengths)),
        targets=np.arange(n),
        k=min(DEFAULT_K, n),
        index=EdgeIndex(space=base) if n > EXACT_SEARCH_ROWS else None,
    )


def links_between_rows(
    lengths: csr_array, rows: Ints, vertex_of: Ints, n: int
) -> csr_array:
    """A graph of vertices as a graph of n rows, in which rows[i] is vertex_of[i].

    A copy hangs on its first by a length of 0.
    """
    if len(rows) == n and np.array_equal(vertex_of, rows):
        return lengths
    tails, heads, values = edges_of(lengths)
    firsts = rows[np.unique(vertex_of, return_index=True)[1]]
    copies = rows, firsts[vertex_of], np.zeros(len(rows), values.dtype)
    return symmetric_graph(n, join([(firsts[tails], firsts[heads], values), copies]))


def _most_within(space: Space, radius: float, exact: bool) -> int:
    """How many neighbours a search must find, so that none within `radius` is lost."""
    vertices = distinct(space)[0]
    m = len(vertices) if exact else min(len(vertices), EXACT_SEARCH_ROWS)
    sample = vertices.subset(np.linspace(0, len(vertices) - 1, m).astype(np.intp))

    def most_around(own: Ints) -> int:
        within = sample.own_distances(own, np.float64) <= radius * (1 + TIED_IN_DOUBLE)
        return int(within.sum(axis=1).max())

    # A radius too wide even for a sample is a mistake, which the cap would hide.
    size = EDGE_BYTES * m * most_around(np.arange(0, m, max(1, m // 16)))
    require_memory(size, "A graph of this radius", "Lower it, or use k.")
    if m < len(vertices):
        return MOST_IN_RADIUS
    return max(each(most_around, sample.own_blocks(), "neighbours"))


def _path_edges(graph: Graph, k: int, radius: float | None, ties: bool) -> Edges:
    """From each vertex to those within `radius`, or else to its k nearest.

    With `ties`, up to k more that tie with the k-th are linked too.
    """
    lengths, heads, index = graph.distances, graph.indices, graph.index
    (m, width), own = heads.shape, np.arange(len(graph), dtype=np.int32)
    k, most = min(k, width), min(2 * k, m - 1)
    limits = np.partition(lengths, k - 1)[:, k - 1, None] if radius is None else radius
    linked = (lengths <= limits * (1 + TIED_IN_DOUBLE)) & np.isfinite(lengths)

    # A row with many missing values, or with only idle links, would be a short cut
    # between its neighbours. Keep just its nearest edge, so that it stays connected.
    is_partial = np.ones(m, bool)
    is_partial[index.core[1]] = False
    leaves = np.flatnonzero(is_partial | np.isinf(lengths[:, 0]))
    linked[leaves] = False
    if is_partial.any():
        linked &= ~is_partial[heads]
    stems, nearest = search_again(index, leaves, 1)
    parts = [(leaves, nearest[:, 0], stems[:, 0])]

    if ties and radius is None and width < most:
        tied = np.flatnonzero(linked[:, -1])
        longer, others = search_again(index, tied, most)
        within = longer <= longer[:, k - 1, None] * (1 + TIED_IN_DOUBLE)
        parts.append((tied.repeat(within.sum(axis=1)), others[within], longer[within]))
        linked[tied] = False
    listed = own.repeat(linked.sum(axis=1)), heads[linked], lengths[linked]
    return join([listed, *parts]) if any(len(part[0]) for part in parts) else listed


def _measured_in_double(graph: Graph) -> Graph:
    """As a method's own search would, since rounding could move a tear in its map."""
    space = graph.space

    def measure(some: slice) -> Floats:
        listed, at = np.unique(graph.indices[some], return_inverse=True)
        rows = space.own_rows(np.arange(some.start, some.stop))
        distances = space.subset(listed).distances(rows, np.float64)
        return np.take_along_axis(distances, at.reshape(len(distances), -1), axis=1)

    distances = np.concatenate(each(measure, spans(len(graph), np.inf, 24)))
    distances[np.isinf(graph.distances)] = np.inf
    return dataclasses.replace(graph, distances=distances)
