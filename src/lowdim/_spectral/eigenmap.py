"""What the graph eigenmaps share: the graph, and the eigenvectors of each part."""

import dataclasses
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._geodesic.graph_space import DEFAULT_K
from lowdim._input.options import check_count
from lowdim._neighbors import graphs
from lowdim._numerics.sparse_eigen import lowest_eigenpairs
from lowdim._pipeline.by_neighbors import ByNeighbors
from lowdim._pipeline.graph_options import warn_if_few_neighbors
from lowdim._pipeline.linking import Linked, link
from lowdim._runtime.types import Data, Floats, Ints, Seed
from lowdim._runtime.warnings import argument, warn
from lowdim._spaces.metrics import Metric

# How many of each row's edges a caller's own graph keeps, unless k says otherwise.
GIVEN_K = 100
# The space between two parts, as a share of the larger one's width.
MARGIN = 0.2
# The cells along an axis in which a map is searched for rows that share a spot.
RESOLUTION = 300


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
    if k is not None and linked.strengths is not None:
        raise ValueError("Under metric='affinity' every link counts. Leave k out.")
    if k is not None:
        n = linked.table.n
        check_count("k", k, most=n - 1, why=f"There are {n} rows to link")
        if k <= 3:  # Likely meant as p. Otherwise more axes than neighbours are usual.
            warn_if_few_neighbors(k, p)
    return linked


def union_graph(linked: Linked) -> csr_array:
    """The lengths between the vertices of which either lists the other."""
    near = linked.near
    if linked.strengths is not None:
        return linked.table.values.astype(np.float64) / near.space.unit
    listed = np.isfinite(near.distances)
    # SciPy would drop an edge of length 0.
    lengths = np.maximum(near.distances[listed], np.finfo(float).tiny)
    starts = np.append(0, np.cumsum(listed.sum(axis=1)))
    starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
    directed = csr_array((lengths, near.indices[listed], starts), (len(near),) * 2)
    directed.sort_indices()
    return directed.maximum(directed.T)


@dataclasses.dataclass(frozen=True)
class Eigenmap:
    """Each connected part of a graph has its own eigenpairs. Part 0 is the largest.

    `eigenvalues` has a row for each part, and `parts` and `vectors` one for each
    vertex. A part with too few vertices for an axis has zeros there.
    """

    parts: Ints
    eigenvalues: Floats
    vectors: Floats

    def frames(self, points: Floats) -> tuple[Floats, Floats]:
        """For each vertex, the factor and the offset that set its part beside the rest.

        Parts are packed in shelves, largest first, in squares whose areas follow
        their sizes. The largest keeps its scale.
        """
        sizes, p = np.bincount(self.parts), points.shape[1]
        if len(sizes) == 1:
            return np.ones((1, 1)), np.zeros((1, p))
        low, high = np.full((2, len(sizes), p), [[[np.inf]], [[-np.inf]]])
        np.minimum.at(low, self.parts, points)
        np.maximum.at(high, self.parts, points)
        widths = (high - low).max(axis=1)
        widths[widths == 0] = 1
        sides = widths[0] * (sizes / sizes[0]) ** (1 / min(p, 2))
        factors = (sides / widths)[:, None]
        offsets = _shelved((1 + MARGIN) * sides, p) - factors * (low + high) / 2
        return factors[self.parts], offsets[self.parts]


def eigenmap(
    linked: Linked, graph: csr_array, matrix: csr_array, null: Floats
) -> Eigenmap:
    """The lowest eigenvectors after `null`, each divided by it entry by entry.

    On a whole graph of several parts they would be constant on each part, so each is
    solved alone.
    """
    parts, p = _parts(graph), linked.p
    sizes = np.bincount(parts)
    order, stops = np.argsort(parts, kind="stable"), np.cumsum(sizes)
    if len(sizes) > 1:
        matrix = matrix[order][:, order]
        warn(
            "The neighbour graph has "
            f"{graphs.describe_parts(parts[linked.near.vertex_of])}. Each was mapped "
            "alone and set beside the others, so distances between parts mean "
            f"nothing. {_remedy(linked)} to connect them."
        )
    if sizes[0] <= p:
        warn(
            f"{sizes[0]} distinct linked rows give only {sizes[0] - 1} axes, so the "
            "map's last columns are zero. Lower p."
        )
    eigenvalues, vectors = np.zeros((len(sizes), p)), np.zeros((len(parts), p))
    for part, (size, stop) in enumerate(zip(sizes, stops, strict=True)):
        span, axes = slice(stop - size, stop), min(p, size - 1)
        block, own = matrix if len(sizes) == 1 else matrix[span, span], order[span]
        eigenvalues[part, :axes], found = lowest_eigenpairs(block, null[own], axes)
        vectors[own, :axes] = (found / null[own]).T
    _warn_if_collapsed(vectors[parts == 0])
    return Eigenmap(parts, eigenvalues, vectors)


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


def _remedy(linked: Linked) -> str:
    return f"Raise {argument('k')}" if linked.strengths is None else "Add links"


def _parts(graph: csr_array) -> Ints:
    """Each vertex's part, numbered from the largest."""
    from scipy.sparse.csgraph import connected_components

    # The graph is symmetric, and this way SciPy does not transpose it.
    labels = connected_components(graph, connection="strong")[1]
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(by_size)[labels]


def _shelved(sides: Floats, p: int) -> Floats:
    """The centres of squares, of descending sides, in rows of about equal length."""
    length = np.inf if p == 1 else 1.5 * np.sqrt(np.square(sides).sum())
    centres = np.zeros((len(sides), max(p, 2)))
    left, top, height = 0.0, 0.0, sides[0]
    for at, side in enumerate(sides):
        if left + side > length:
            left, top, height = 0.0, top + height, side
        centres[at, :2] = left + side / 2, top + height / 2
        left += side
    return (centres - centres[0])[:, :p]


def _warn_if_collapsed(vectors: Floats) -> None:
    """A few weak links act almost as none: the axes then only tell the groups apart."""
    axes = vectors[:, :3]
    extents = np.maximum(np.ptp(axes, axis=0), np.finfo(float).tiny)
    cells = ((axes - axes.min(axis=0)) / extents * RESOLUTION).astype(int)
    keys = np.ravel_multi_index(tuple(cells.T), (RESOLUTION + 1,) * axes.shape[1])
    counts = np.unique(keys, return_counts=True)[1]
    crowded = counts[counts > max(10, len(axes) / 20)].sum()
    if crowded > len(axes) / 2:
        warn(
            f"{crowded / len(axes):.0%} of the rows collapsed into a few spots, "
            "because some rows or groups are barely tied to the rest. Raise k, or map "
            "the groups one by one."
        )
