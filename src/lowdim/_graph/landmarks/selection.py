"""The rows that a method maps directly, as a space, and the graph around them."""

import dataclasses
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.types import Ints
from lowdim._data.spaces.metrics import Curvilinear
from lowdim._data.spaces.space import Space, require_matrix
from lowdim._data.table import Table
from lowdim._graph.all_rows import link_all
from lowdim._graph.contraction import Cells, contracted
from lowdim._graph.graph_space import GraphSpace, as_graph
from lowdim._graph.graphs import symmetric_graph
from lowdim._graph.landmarks.coverage import (
    Sample,
    covering_sample,
    distances_along,
    distinct_sample,
    with_far_rows,
)
from lowdim._graph.landmarks.sampling import EXACT_ROWS, random_rows
from lowdim._graph.source import Source

# Which paths a method needs from a graph of all rows. One that only has a curvilinear
# metric needs those to every row, and has a sample linked if they are too many.
Paths: TypeAlias = Literal["to rows", "to rows if few", "between landmarks"]
FEW_PATHS = 10**8

# A shuffled sample begins with this many rows that are not far, since starts and
# curves are fitted to its first rows.
N_LEADING = 1500


@dataclasses.dataclass(frozen=True)
class Selection:
    """Row i of `space` is row i of the `sample`.

    `whole` is the space of all rows, if they are many and its graph links them.
    `cells` divide its vertices among the landmarks, if `space` is its contraction.
    """

    space: Space
    sample: Sample
    graph: csr_array | None = None
    whole: GraphSpace | None = None
    cells: Cells | None = None

    def shuffled(self, rng: np.random.Generator) -> Self:
        order, far = rng.permutation(len(self.space)), self.sample.far
        if far is not None:
            leading = order[~far[order]][: min(N_LEADING, len(order) * 3 // 8)]
            rest = rng.permutation(np.setdiff1d(order, leading))
            order = np.concatenate([leading, rest])
        space, sample = self.space.subset(order), self.sample.in_order(order)
        return dataclasses.replace(self, space=space, sample=sample)


def select(
    source: Source,
    m: int,
    rng: np.random.Generator,
    outliers: bool,
    paths: Paths,
    neighbors: Any,
) -> Selection:
    """At most m rows that cover the data. `outliers` is as for `covering_sample`."""
    table = source.table
    if not isinstance(source.metric, Curvilinear):
        sample = covering_sample(source, m, rng, outliers=outliers)
        return Selection(_space_of(source, sample), sample)
    require_matrix(m)  # Now, and not after the long search for neighbours.
    space: Space
    if neighbors is not None or _links_all(source, m, paths):
        space, rows = link_all(source, neighbors), np.arange(table.n)
    elif table.in_memory and m < table.n:
        sample = covering_sample(source, m, rng, outliers=outliers)
        space, rows = linked_around(source, m, sample.rows, rng)
        chosen = space.subset(np.searchsorted(rows, sample.rows))
        return Selection(chosen, sample, graph_of(space, rows, table.n, table))
    else:
        space, rows = linked_around(source, m, np.empty(0, int), rng)

    graph = graph_of(space, rows, table.n, table)
    if space.search_index() is None or m == table.n:
        drawn = random_rows(len(rows), m, rng)
        return Selection(space.subset(drawn), Sample(rows[drawn]), graph)
    space = as_graph(space)
    if paths == "between landmarks":
        return _by_contraction(space, graph, m, rng)
    sample = _along_graph(space, space.targets, m, rng, outliers)
    return Selection(space.subset(sample.rows), sample, graph, space)


def sampled_space(
    source: Source, m: int, rng: np.random.Generator
) -> tuple[Space, Ints]:
    """The space of m plainly random rows, and their numbers."""
    if not isinstance(source.metric, Curvilinear):
        rows = random_rows(source.table.n, m, rng)
        return source.space(rows), rows
    require_matrix(m)
    space, rows = linked_around(source, m, np.empty(0, int), rng)
    drawn = random_rows(len(rows), m, rng)
    return space.subset(drawn), rows[drawn]


def space_of_rows(source: Source, rows: Ints, rng: np.random.Generator) -> Space:
    """These rows, which are sorted. Paths between them also pass through others."""
    if not isinstance(source.metric, Curvilinear):
        return source.space(rows)
    space, linked = linked_around(source, len(rows), rows, rng)
    return space.subset(np.searchsorted(linked, rows))


def linked_around(
    source: Source, m: int, wanted: Ints, rng: np.random.Generator
) -> tuple[Space, Ints]:
    """A graph for m landmarks, of all rows or else of these and a sample.

    A graph of a few landmarks alone would cut across the folds.
    """
    if _links_all(source, m, "to rows if few"):
        return link_all(source), np.arange(source.table.n)
    rows = np.union1d(wanted, random_rows(source.table.n, max(m, EXACT_ROWS), rng))
    return source.space(rows), rows


def graph_of(space: Space, rows: Ints, size: int, table: Table) -> csr_array | None:
    """A space's links, if it has any, with its rows numbered as the caller's are."""
    if space.vertices() is space:
        return None
    space = as_graph(space)
    if len(rows) == size and np.array_equal(space.targets, rows):
        graph = space.graph
        lengths = table.cast(graph.data * space.unit)
        return csr_array((lengths, graph.indices.copy(), graph.indptr.copy()))
    tails, heads, lengths = space.links()
    return symmetric_graph(size, (rows[tails], rows[heads], table.cast(lengths)))


def _links_all(source: Source, m: int, paths: Paths) -> bool:
    """Through `link_all`. An exact fit measures all pairs anyway, and so links them."""
    table = source.table
    is_affordable = paths != "to rows if few" or m * table.n <= FEW_PATHS
    return source.is_graph or (table.in_memory and m < table.n and is_affordable)


def _space_of(source: Source, sample: Sample) -> Space:
    """A metric that learns its scales must not learn them from the far rows."""
    space = source.space(sample.rows)
    if sample.far is None or not source.learns_scales:
        return space
    ordinary = source.space(sample.rows[~sample.far])
    return ordinary.over(source.table.take(sample.rows))


def _along_graph(
    whole: GraphSpace, vertices: Ints, m: int, rng: np.random.Generator, outliers: bool
) -> Sample:
    """A covering sample of the positions in `vertices`."""
    if sample := distinct_sample(vertices, m):
        return sample
    drawn = random_rows(len(vertices), m, rng)
    distances = distances_along(whole, vertices[drawn])[vertices]
    return with_far_rows(drawn, distances, rng, outliers=outliers)


def _by_contraction(
    whole: GraphSpace, graph: csr_array | None, m: int, rng: np.random.Generator
) -> Selection:
    """Distinct rows, shuffled. These maps are local, so a twin would add nothing."""
    _, firsts, counts = np.unique(whole.targets, return_index=True, return_counts=True)
    sample = _along_graph(whole, np.arange(len(firsts)), m, rng, outliers=True)
    masses = counts[sample.rows] * (1 if sample.masses is None else sample.masses)
    sample = sample._replace(
        rows=firsts[sample.rows],
        masses=masses / masses.mean() if np.ptp(masses) else None,
        position=None if sample.position is None else sample.position[whole.targets],
    )
    chosen = Selection(whole.subset(sample.rows), sample).shuffled(rng)
    space, cells = contracted(as_graph(chosen.space))
    return Selection(space, chosen.sample, graph, whole, cells)
