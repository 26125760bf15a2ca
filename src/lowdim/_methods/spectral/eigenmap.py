"""What the graph eigenmaps share: their graph, and the eigenvectors of its parts."""

import dataclasses
from typing import Annotated, Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.sparse_eigen import TOLERANCE, lowest_eigenpairs
from lowdim._core.records import PER_ROW, record
from lowdim._core.types import Data, Floats, Ints, Seed
from lowdim._core.warnings import argument, warn
from lowdim._data.edges import describe_parts
from lowdim._data.options import check_count, check_rng
from lowdim._data.source import Source
from lowdim._data.spaces.metrics import Metric
from lowdim._graph.graph import DEFAULT_K, Graph
from lowdim._graph.landmarks.sampling import check_dimension
from lowdim._graph.linking import links_between_rows
from lowdim._graph.of_source import graph_of, read_for_graph
from lowdim._methods.base.along_graph import warn_if_few_neighbors
from lowdim._methods.base.by_neighbors import ByNeighbors
from lowdim._methods.base.graph_result import GraphResult, graph_fields
from lowdim._methods.spectral.arrangement import arranged

# How many of each row's edges a caller's own graph keeps, unless k says otherwise.
GIVEN_K = 100

# A k of up to 3 was probably meant as p, and gets a warning.
LIKELY_P = 3

# The first 3 axes are searched for collapse, on a grid of 300 cells a side. A cell is
# crowded if it has over 5% of the rows, and over 10.
SHOWN_AXES, RESOLUTION = 3, 300
CROWDED_SHARE, CROWDED_ROWS = 0.05, 10


@record("eigenmap_result")
class EigenmapResult(GraphResult):
    """The map of `laplacian_eigenmaps` or `diffusion_map`: a `Projection`.

    Attributes
    ----------
    eigenvalues : ndarray of shape (p,)
        The Laplacian's λ, ascending, or the Markov matrix's μ, descending. If the
        graph has several parts, they are those of the largest.
    graph : scipy.sparse.csr_array
        The links between rows, with their lengths. Under ``metric="affinity"``, a
        length is the reciprocal of a strength.
    """

    eigenvalues: Annotated[Floats, "p"]
    graph: Annotated[csr_array, "g g", PER_ROW]

    _figures: ClassVar[tuple[str, ...]] = ("eigenvalues",)


def link_rows(
    X: Data,
    k: int | None,
    p: int,
    metric: Metric | None,
    neighbors: Any,
    rng: Seed,
    *,
    default: int = DEFAULT_K,
) -> tuple[Source, Graph]:
    source = read_for_graph(X, metric, neighbors)
    n = source.table.n
    check_dimension(p, n)
    if k is None:
        k = GIVEN_K if source.lists_neighbors else default
    elif source.kind == "affinities":
        raise ValueError("Under metric='affinity' every link counts. Leave k out.")
    elif check_count("k", k, most=n - 1, why=f"There are {n} rows to link") <= LIKELY_P:
        warn_if_few_neighbors(k, p)
    return source, graph_of(source, k, neighbors, check_rng(rng))


@dataclasses.dataclass(frozen=True)
class Eigenmap:
    """Each connected part of a graph has its own eigenpairs. Part 0 is the largest.

    `eigenvalues` has a row for each part, and `parts` and `vectors` one for each
    vertex. A part with too few vertices for an axis has zeros there. The graph's
    outliers are parts of their own.
    """

    graph: Graph
    parts: Ints
    eigenvalues: Floats
    vectors: Floats

    def frames(self, points: Floats) -> tuple[Floats, Floats]:
        """For each vertex, the factor and the offset that set its part in the map."""
        return arranged(points, self.parts, self.graph.outliers, self.graph.lengths)


def eigenmap(
    graph: Graph, matrix: csr_array, null: Floats, p: int, tol: float = TOLERANCE
) -> Eigenmap:
    """The lowest eigenvectors of a matrix that links no outlier to another vertex.

    Moving a few loosely tied rows costs almost nothing, so with those links one of the
    lowest eigenvectors would only tell them from the rest.
    """
    parts = _parts(graph.split(graph.outliers))
    eigenvalues, vectors = _solve(matrix, null, parts, p, tol)
    _review(graph, parts, vectors)
    return Eigenmap(graph, parts, eigenvalues, vectors)


def eigenmap_fields(
    method: str, source: Source, axes: Eigenmap, placer: ByNeighbors
) -> dict[str, Any]:
    """The fields that all the eigenmaps' results have."""
    graph, table = axes.graph, source.table
    placer = _with_lone_outliers_placed(placer, axes)
    fields = graph_fields(
        method, source, graph, placer, placer.places, rotate=False, centred=False
    )
    lengths = graph.lengths * graph.space.unit
    lengths.data = table.cast(lengths.data)
    links = links_between_rows(lengths, graph.rows, graph.vertex_of, table.n)
    return fields | {"graph": links}


def _with_lone_outliers_placed(placer: ByNeighbors, axes: Eigenmap) -> ByNeighbors:
    """An outlier that is a part by itself goes among its neighbours, as a new row."""
    graph = axes.graph
    is_lone = graph.outliers & (np.bincount(axes.parts)[axes.parts] == 1)
    if not is_lone.any():
        return placer
    graph = graph.without(graph.outliers[graph.indices])
    lone = np.flatnonzero(is_lone & np.isfinite(graph.distances[:, 0]))
    if not len(lone):
        return placer
    rows = None if graph.space.vectors is None else graph.space.own_rows(lone)
    places = placer.place_among(rows, graph.distances[lone], graph.indices[lone])
    return placer.with_places(lone, places)


def _parts(graph: Graph) -> Ints:
    """Each vertex's connected part, numbered from the largest."""
    from scipy.sparse.csgraph import connected_components

    # The matrix is symmetric, and this way SciPy does not transpose it.
    count, labels = connected_components(graph.lengths, connection="strong")
    if count == 1:
        return labels
    keys = np.zeros(count, np.uint64)  # They order the parts of one size.
    np.add.at(keys, labels, graph.space.keys)
    return np.argsort(np.lexsort((keys, -np.bincount(labels))))[labels]


def _solve(
    matrix: csr_array, null: Floats, parts: Ints, p: int, tol: float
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
        span = slice(stops[part] - sizes[part], stops[part])
        block, own = matrix if len(sizes) == 1 else matrix[span, span], order[span]
        axes = min(p, len(own) - 1)
        eigenvalues[part, :axes], found = lowest_eigenpairs(block, null[own], axes, tol)
        vectors[own, :axes] = (found / null[own]).T
    return eigenvalues, vectors


def _review(graph: Graph, parts: Ints, vectors: Floats) -> None:
    ordinary = graph.vertex_of[~graph.outliers[graph.vertex_of]]
    if (labels := np.unique(parts[ordinary], return_inverse=True)[1]).max() > 0:
        remedy = f"Raise {argument('k')}" if graph.strengths is None else "Add links"
        warn(
            f"The neighbour graph has {describe_parts(labels)}. In one map each would "
            "have collapsed to a point, so each was mapped alone and set beside the "
            f"others, and distances between parts mean nothing. {remedy} to connect "
            "them."
        )
    if (size := np.count_nonzero(parts == 0)) <= vectors.shape[1]:
        warn(
            f"{size} distinct linked rows give only {size - 1} axes, so the "
            "map's last columns are zero. Lower p."
        )
    _warn_if_collapsed(vectors[parts == 0])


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
