"""What the graph eigenmaps share: the graph, and the eigenvectors of each part."""

import dataclasses
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.sparse_eigen import lowest_eigenpairs
from lowdim._core.types import Bools, Data, Floats, Ints, Seed
from lowdim._core.warnings import argument, warn
from lowdim._data.options import check_count
from lowdim._data.spaces.metrics import AFFINITY, Metric
from lowdim._graph import graphs
from lowdim._graph.graph_space import DEFAULT_K
from lowdim._graph.neighborhoods import Neighborhoods
from lowdim._methods.base.by_neighbors import ByNeighbors
from lowdim._methods.base.graph_options import warn_if_few_neighbors
from lowdim._methods.base.linking import Linked, link
from lowdim._methods.spectral.arrangement import arranged
from lowdim._methods.spectral.odd_rows import SHOWN_AXES, odd_rows, widths_of

# How many of each row's edges a caller's own graph keeps, unless k says otherwise.
GIVEN_K = 100
# Each solution finds the odd rows of a few axes, and seldom are more than two needed.
MOST_SOLUTIONS = 12
# The cells along an axis in which a map is searched for rows that share a spot.
RESOLUTION = 300
# A spot is crowded if it has more than this share of the rows, and more than this many.
CROWDED_SHARE, CROWDED_ROWS = 0.05, 10
# A k up to this was likely meant as p. Otherwise more axes than neighbours are usual.
LIKELY_P = 3


def link_rows(
    X: Data,
    k: int | None,
    p: int,
    *,
    metric: Metric | None,
    neighbors: Any,
    rng: Seed,
    default: int = DEFAULT_K,
) -> Linked:
    count = default if k is None else check_count("k", k)
    linked = link(
        X,
        p,
        count,
        k_of_graph=k or GIVEN_K,
        metric=metric,
        neighbors=neighbors,
        rng=rng,
    )
    if k is not None and linked.metric == AFFINITY:
        raise ValueError("Under metric='affinity' every link counts. Leave k out.")
    if k is not None:
        n = linked.table.n
        check_count("k", k, most=n - 1, why=f"There are {n} rows to link")
        if k <= LIKELY_P:
            warn_if_few_neighbors(k, p)
    return linked


@dataclasses.dataclass(frozen=True)
class Links:
    """The vertices' lists, and the graph that links two if either lists the other.

    `strengths` says that each length is the reciprocal of a given strength.
    """

    near: Neighborhoods
    graph: csr_array
    strengths: bool

    @classmethod
    def of(cls, linked: Linked) -> "Links":
        near = linked.near.informative()
        if linked.metric == AFFINITY:
            graph = linked.table.values.astype(np.float64) / near.space.unit
            return cls(near, graph, True)
        listed = np.isfinite(near.distances)
        # SciPy would drop an edge of length 0.
        lengths = np.maximum(near.distances[listed], np.finfo(float).tiny)
        starts = np.append(0, np.cumsum(listed.sum(axis=1)))
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        directed = csr_array((lengths, near.indices[listed], starts), (len(near),) * 2)
        directed.sort_indices()
        return cls(near, directed.maximum(directed.T), False)

    @property
    def longest(self) -> Floats:
        """The distance to each vertex's last neighbour, or 0 if it has none."""
        return np.nan_to_num(self.near.distances, posinf=0).max(axis=1)

    def cut_off(self, rows: Bools) -> "Links":
        """Without the links between these rows and the others."""
        tails, heads, lengths = graphs.edges_of(self.graph)
        kept = rows[tails] == rows[heads]
        graph = csr_array((lengths[kept], (tails[kept], heads[kept])), self.graph.shape)
        near = self.near.without(rows[:, None] != rows[self.near.indices])
        return Links(near, graph, self.strengths)


class Eigenproblem(Protocol):
    def matrices(self) -> tuple[csr_array, Floats]:
        """The matrix whose lowest eigenvectors are sought, and its null vector."""


Posed = TypeVar("Posed", bound=Eigenproblem)


@dataclasses.dataclass(frozen=True)
class Eigenmap:
    """Each connected part of a graph has its own eigenpairs. Part 0 is the largest.

    `eigenvalues` has a row for each part, and `parts` and `vectors` one for each
    vertex. A part with too few vertices for an axis has zeros there. The `odd`
    vertices were cut off from the `graph`, and are parts of their own.
    """

    graph: csr_array
    odd: Bools
    parts: Ints
    eigenvalues: Floats
    vectors: Floats

    def frames(self, points: Floats) -> tuple[Floats, Floats]:
        """For each vertex, the factor and the offset that set its part in the map."""
        return arranged(points, self.parts, self.odd, self.graph)


def eigenmap(
    linked: Linked, pose: Callable[[Links], Posed], *, sheet: bool = False
) -> tuple[Posed, Eigenmap]:
    """Solve a method's problem, and again without any rows that take over an axis.

    A method that takes every neighbourhood for a flat `sheet` would be bent by those of
    remote rows, so they are left out from the start.
    """
    links = whole = Links.of(linked)
    widths, odd = widths_of(links.near.distances), np.diff(links.graph.indptr) == 0
    odd &= odd.mean() < 0.5  # Rows without links are odd, unless they are the rule.
    if sheet and (remote := graphs.are_remote(links.longest)).any():
        odd, links = odd | remote, links.cut_off(remote)
    for solved in range(1, MOST_SOLUTIONS + 1):
        problem, parts = pose(links), _parts(links)
        eigenvalues, vectors = _solve(*problem.matrices(), parts, linked.p)
        found = odd_rows(links.graph, widths, parts, vectors) & ~odd
        if not found.any() or solved == MOST_SOLUTIONS:
            break
        odd, links = odd | found, links.cut_off(found)
    _review(linked, parts, odd, vectors)
    return problem, Eigenmap(whole.graph, odd, parts, eigenvalues, vectors)


def _solve(
    matrix: csr_array, null: Floats, parts: Ints, p: int
) -> tuple[Floats, Floats]:
    """The lowest eigenvectors after `null`, each divided by it entry by entry.

    On a whole graph of several parts they would be constant on each part, so each is
    solved alone.
    """
    sizes = np.bincount(parts)
    order, stops = np.argsort(parts, kind="stable"), np.cumsum(sizes)
    if len(sizes) > 1:
        matrix = matrix[order][:, order]
    eigenvalues, vectors = np.zeros((len(sizes), p)), np.zeros((len(parts), p))
    for part in np.flatnonzero(sizes > 1):
        span, axes = (
            slice(stops[part] - sizes[part], stops[part]),
            min(p, sizes[part] - 1),
        )
        block, own = matrix if len(sizes) == 1 else matrix[span, span], order[span]
        eigenvalues[part, :axes], found = lowest_eigenpairs(block, null[own], int(axes))
        vectors[own, :axes] = (found / null[own]).T
    return eigenvalues, vectors


def _review(linked: Linked, parts: Ints, odd: Bools, vectors: Floats) -> None:
    rows = linked.near.vertex_of[~odd[linked.near.vertex_of]]
    if (labels := np.unique(parts[rows], return_inverse=True)[1]).max() > 0:
        remedy = "Add links" if linked.metric == AFFINITY else f"Raise {argument('k')}"
        warn(
            f"The neighbour graph has {graphs.describe_parts(labels)}. Each was mapped "
            "alone and set beside the others, so distances between parts mean "
            f"nothing. {remedy} to connect them."
        )
    if (size := np.count_nonzero(parts == 0)) <= linked.p:
        warn(
            f"{size} distinct linked rows give only {size - 1} axes, so the "
            "map's last columns are zero. Lower p."
        )
    _warn_if_collapsed(vectors[parts == 0])


def eigenmap_fields(
    method: str, linked: Linked, graph: csr_array, placer: ByNeighbors
) -> dict[str, Any]:
    """The fields that all the eigenmaps' results have."""
    fields = linked.fields(method, placer, placer.places, rotate=False, centred=False)
    near, n = linked.near, linked.table.n
    graph = graph * near.space.unit
    if len(near) < n:  # A twin hangs on its first by a length of 0.
        tails, heads, lengths = graphs.edges_of(graph)
        row_of = linked.rows[near.firsts]
        twins = linked.rows, row_of[near.vertex_of], np.zeros(len(linked.rows))
        edges = graphs.join([(row_of[tails], row_of[heads], lengths), twins])
        graph = graphs.symmetric_graph(n, edges)
    graph.data = linked.table.cast(graph.data)
    return fields | {"graph": graph}


def _parts(links: Links) -> Ints:
    """Each vertex's part, numbered from the largest."""
    from scipy.sparse.csgraph import connected_components

    # The graph is symmetric, and this way SciPy does not transpose it.
    count, labels = connected_components(links.graph, connection="strong")
    if count == 1:
        return labels
    keys = np.zeros(count, np.uint64)  # They order the parts of one size.
    np.add.at(keys, labels, links.near.space.keys_of_own(np.arange(len(labels))))
    return np.argsort(np.lexsort((keys, -np.bincount(labels))))[labels]


def _warn_if_collapsed(vectors: Floats) -> None:
    """A few weak links act almost as none: the axes then only tell the groups apart."""
    axes = vectors[:, :SHOWN_AXES]
    extents = np.maximum(np.ptp(axes, axis=0), np.finfo(float).tiny)
    cells = ((axes - axes.min(axis=0)) / extents * RESOLUTION).astype(int)
    keys = np.ravel_multi_index(tuple(cells.T), (RESOLUTION + 1,) * axes.shape[1])
    counts = np.unique(keys, return_counts=True)[1]
    crowded = counts[counts > max(CROWDED_ROWS, CROWDED_SHARE * len(axes))].sum()
    if crowded > len(axes) / 2:
        warn(
            f"{crowded / len(axes):.0%} of the rows collapsed into a few spots, "
            "because some rows or groups are barely tied to the rest. Raise k, or map "
            "the groups one by one."
        )
