"""The neighbour graph, from which every method that links rows starts.

`neighbor_graph` deals with awkward rows once, for all of them. It merges copies, keeps
rows with many missing values out of the others' lists, and drops idle links. The graph
then marks its outliers, for the methods that they would disturb.
"""

import dataclasses
import functools

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.machine import require_memory
from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Floats, Ints, Precision
from lowdim._data.edges import components, edges_of
from lowdim._data.graphs import reciprocals
from lowdim._data.spaces.space import Space
from lowdim._graph.copies import distinct
from lowdim._graph.informative import IdleLinks
from lowdim._graph.partial_rows import graph_index
from lowdim._graph.search.index import Index
from lowdim._graph.search.tuning import DEFAULT_RECALL, tuned_index

# Enough to connect a randomly sampled sheet, and few enough not to cross its folds.
DEFAULT_K = 10

# Rows are numbered in 32 bits.
MOST_ROWS = 2**31 - 1

# A link is faint if its affinity is below this. Under the Gaussian, it is then 2.5
# times as long as is usual at its two ends.
FAINT = 2e-3

# A group that hangs on the graph by faint links alone is a group of outliers, unless it
# has more than this share of all vertices.
MOST_OUTLIERS = 0.05


@dataclasses.dataclass(frozen=True)
class Lists:
    """Each row's nearest others as the caller brought them, in the data's units.

    An earlier search also brings its `index`, in which row i is vertex_of[i].
    """

    distances: Floats
    indices: Ints
    index: Index | None = None
    vertex_of: Ints | None = None


@dataclasses.dataclass(frozen=True)
class Graph:
    """Each vertex with a list of its nearest others.

    The vertices are the distinct rows: row rows[i] of the input is vertex vertex_of[i]
    of the index's space. A list is ascending, in multiples of that space's unit, and a
    short one is padded with the vertex itself at infinity. If the caller gave
    affinities, `strengths` has all of them, and a distance is the reciprocal of one.
    """

    index: Index
    rows: Ints
    vertex_of: Ints
    distances: Floats
    indices: Ints
    strengths: csr_array | None = None

    @property
    def space(self) -> Space:
        return self.index.space

    @property
    def firsts(self) -> Ints:
        """The first row of each vertex."""
        return self.rows[np.unique(self.vertex_of, return_index=True)[1]]

    def __len__(self) -> int:
        return len(self.indices)

    @functools.cached_property
    def lengths(self) -> csr_array:
        """The symmetric matrix that links two vertices if either lists the other."""
        if self.strengths is not None:
            return reciprocals(self.strengths.astype(np.float64)) / self.space.unit
        listed = np.isfinite(self.distances)
        # SciPy would drop an edge of length 0.
        lengths = np.maximum(self.distances[listed], np.finfo(float).tiny)
        starts = np.append(0, np.cumsum(listed.sum(axis=1)))
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        directed = csr_array((lengths, self.indices[listed], starts), (len(self),) * 2)
        directed.sort_indices()
        return directed.maximum(directed.T)

    @functools.cached_property
    def outliers(self) -> Bools:
        """The vertices, alone or in small groups, that only faint links tie on.

        A small group with links that are not faint, or none at all, is simply a part
        of the graph. So is every group, if most vertices are in such.
        """
        tails, heads, lengths = edges_of(self.lengths)
        widths = local_widths(self.distances)
        if self.strengths is None:
            affinities = gaussian_affinities(lengths, widths[tails], widths[heads])
        else:
            affinities = np.sqrt(widths[tails] * widths[heads]) / lengths
        firm = affinities >= FAINT
        ends = tails[firm], heads[firm]
        _, group = components(csr_array((firm[firm], ends), self.lengths.shape))
        sizes = np.bincount(group)
        hangs = np.bincount(group[tails], group[tails] != group[heads], len(sizes)) > 0
        is_small = sizes <= MOST_OUTLIERS * len(self)
        marked = ((hangs & is_small) | (sizes == 1))[group]
        return marked & (marked.mean() < 0.5)

    def without(self, links: Bools) -> "Graph":
        """With these entries of the lists left out."""
        order = np.argsort(links, axis=1, stable=True)
        own = np.arange(len(self), dtype=np.int32)[:, None]
        distances = np.where(links, np.inf, self.distances)
        return dataclasses.replace(
            self,
            distances=np.take_along_axis(distances, order, axis=1),
            indices=np.take_along_axis(np.where(links, own, self.indices), order, 1),
        )

    def split(self, sides: Bools) -> "Graph":
        """Without the links between the two sides."""
        if not sides.any():
            return self
        graph = self.without(sides[:, None] != sides[self.indices])
        if self.strengths is None:
            return graph
        tails, heads, strengths = edges_of(self.strengths)
        kept = sides[tails] == sides[heads]
        entries = strengths[kept], (tails[kept], heads[kept])
        return dataclasses.replace(
            graph, strengths=csr_array(entries, self.strengths.shape)
        )


def neighbor_graph(
    space: Space,
    k: int,
    rng: np.random.Generator,
    *,
    given: Lists | None = None,
    recall: float = DEFAULT_RECALL,
    dtype: Precision = np.float64,
) -> Graph:
    """Link each distinct row to its k nearest, or to all others if those are fewer.

    The search is skipped where the caller has `given` the rows' lists.
    """
    require_lists(len(space), k)
    rows = np.arange(len(space))
    vertices, vertex_of = distinct(space)
    if len(vertices) < 2:
        raise ValueError("All rows are equal, so there are no neighbours to link.")
    k = min(k, len(vertices) - 1)
    index = None if given is None else _reusable_index(given, vertices, vertex_of)
    if index is None:
        index = graph_index(vertices, lambda full: tuned_index(full, k, recall, rng))
    if given is None:
        distances, indices = index.among_own(k, dtype)
    else:
        distances, indices = _between_vertices(given, index, vertex_of)
    _drop_idle_links(index.space, distances, indices)
    return Graph(index, rows, vertex_of, distances, indices)


def require_lists(n: int, k: int) -> None:
    if n > MOST_ROWS:
        raise ValueError(f"X has {n:,} rows, and a graph at most {MOST_ROWS:,}.")
    job = f"A graph of {n:,} rows with k={k:,}"
    require_memory(24 * n * min(k, n), job, "Lower k, or sample the rows.")


def local_widths(distances: Floats) -> Floats:
    """σ: each row's distance to its median neighbour, of those that lie apart."""
    apart = (distances > 0) & np.isfinite(distances)
    middle = apart.argmax(axis=1) + apart.sum(axis=1) // 2
    return np.where(apart.any(axis=1), distances[np.arange(len(distances)), middle], 1)


def gaussian_affinities(lengths: Floats, widths: Floats, others: Floats) -> Floats:
    """exp(−δ²/(σ_i·σ_j)), the self-tuning kernel of Zelnik-Manor and Perona (2004).

    It is kept above exp(−20), so that no link vanishes.
    """
    with np.errstate(over="ignore"):
        exponents = (lengths / widths) * (lengths / others)
    return np.exp(-np.minimum(exponents, 20))


def _reusable_index(given: Lists, vertices: Space, vertex_of: Ints) -> Index | None:
    """An earlier search's index serves if it holds just the rows that can be linked."""
    if given.index is None or given.vertex_of is None or vertices.vectors is None:
        return None
    same_count = len(graph_index(vertices).core[1]) == len(given.index.space)
    same_rows = same_count and np.array_equal(vertex_of, given.vertex_of)
    return given.index if same_rows else None


def _between_vertices(
    given: Lists, index: Index, vertex_of: Ints
) -> tuple[Floats, Ints]:
    """From lists of rows to lists of vertices.

    Those that hold copies, or rows that can be no neighbours, are searched again.
    """
    distances = np.divide(given.distances, index.space.unit, dtype=np.float64)
    if len(index.core[1]) == len(vertex_of):
        return distances, given.indices
    firsts = np.unique(vertex_of, return_index=True)[1]
    k = min(distances.shape[1], len(firsts) - 1)
    distances, indices = distances[firsts, :k], vertex_of[given.indices[firsts, :k]]
    listed = np.sort(np.column_stack([np.arange(len(firsts)), indices]))
    is_barred = np.ones(len(firsts), bool)
    is_barred[index.core[1]] = False
    repeats = (listed[:, 1:] == listed[:, :-1]).any(axis=1)
    crowded = np.flatnonzero(repeats | is_barred[listed].any(axis=1))
    distances[crowded], indices[crowded] = search_again(index, crowded, k)
    return distances, indices.astype(np.int32)


def search_again(index: Index, vertices: Ints, k: int) -> tuple[Floats, Ints]:
    """The k nearest others of only these vertices, on all workers."""
    shape = len(vertices), k
    distances, indices = np.empty(shape), np.empty(shape, np.int32)

    def search(some: slice) -> None:
        distances[some], indices[some] = index.from_own(vertices[some], k)

    each(search, spans(len(vertices), index.cost, index.least_block), "neighbours")
    return distances, indices


def _drop_idle_links(space: Space, distances: Floats, indices: Ints) -> None:
    idle_links = IdleLinks(space)

    def drop(some: slice) -> None:
        own = np.arange(some.start, some.stop, dtype=np.int32)
        idle = idle_links.of_own(own, distances[some])
        np.copyto(distances[some], np.inf, where=idle)
        np.copyto(indices[some], own[:, None], where=idle)

    each(drop, spans(len(distances), 500))
