"""The large scale of the data, as plain coordinates under any metric.

They are classical scaling of the distances to some landmarks, which under the
Euclidean metric is PCA. They give the starting map, the far links and the
layout.
"""

from collections.abc import Callable

import numpy as np

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.edges import symmetric_graph
from lowdim._graph.graph import Graph
from lowdim._graph.landmarks.scaling import landmark_scaling
from lowdim._graph.outliers import remote_rows

# More landmarks than this change a starting map very little.
LANDMARKS = 256

# A graph alone gets fewer, since each landmark costs a search of the whole graph.
GRAPH_LANDMARKS = 48

# Up to this many rows, float64 costs little.
FEW_ROWS = 2000

# Only the direction of a row that lies this many diameters away matters, and its
# squares could overflow.
FARTHEST = 10


def landmark_coordinates(graph: Graph, most: int, rng: np.random.Generator) -> Floats:
    """Up to `most` float32 coordinates of order 1 for each vertex, widest first."""
    return coordinates_with_shares(graph, most, rng)[0]


def coordinates_with_shares(
    graph: Graph, most: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The coordinates, and the share of the landmarks' variance that each axis holds.

    A graph alone is measured along its paths.
    """
    n, space = len(graph), graph.space
    if not space.keeps_distances:
        chosen = rng.permutation(n)[:GRAPH_LANDMARKS]
        paths = _path_lengths(graph, chosen)
        from_paths, shares = _placing(paths[chosen], most)
        return from_paths(paths), shares

    chosen = rng.permutation(n)[:LANDMARKS]
    delta = space.subset(chosen).matrix(np.float64)
    usual = np.flatnonzero(~remote_rows(delta))
    landmarks, delta = space.subset(chosen[usual]), delta[np.ix_(usual, usual)]
    resolves = 1e-6 < delta.max() < 200 * np.median(np.sort(delta)[:, 1])
    dtype = np.float32 if n > FEW_ROWS and resolves else np.float64
    from_distances, shares = _placing(delta.astype(dtype), most)

    def place(rows: slice) -> Floats:
        own = space.own_rows(np.arange(rows.start, rows.stop))
        return from_distances(landmarks.distances(own, dtype))

    def fill(rows: slice) -> None:
        points[rows] = place(rows)

    # The first row gives the width, and fills the space's caches on all workers.
    points = np.empty((n, place(slice(0, 1)).shape[1]), np.float32)
    each(fill, spans(n, 2 * landmarks.cost, 96), "landmarks")
    return points, shares


def _placing(among: Floats, most: int) -> tuple[Callable[[Floats], Floats], Floats]:
    """From the distances among the landmarks, what places rows by those to them."""
    unit = float(among.max()) or 1.0
    scaling = landmark_scaling(among / unit, most)

    def place(delta: Floats) -> Floats:
        delta /= np.maximum(delta[:, :1] / FARTHEST, unit)
        return scaling.place(delta).astype(np.float32)

    return place, scaling.eigenvalues / (scaling.trace or 1)


def _path_lengths(graph: Graph, sources: Ints) -> Floats:
    """From each vertex to the sources. Separate parts are put well apart."""
    from scipy.sparse.csgraph import dijkstra

    tails = np.arange(len(graph)).repeat(graph.indices.shape[1])
    edges = tails, graph.indices.ravel(), graph.distances.ravel()
    lengths = dijkstra(symmetric_graph(len(graph), edges), indices=sources).T.copy()
    lengths[np.isinf(lengths)] = 1.5 * lengths[np.isfinite(lengths)].max()
    return lengths
