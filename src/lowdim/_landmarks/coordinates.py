"""The large scale of the data, as plain coordinates under any metric.

They are classical scaling of the distances to some landmarks, which under the
Euclidean metric is PCA. They give the starting map, and the far links.
"""

import numpy as np

from lowdim._kernels.distances import pairwise
from lowdim._neighbors.given import EdgeIndex
from lowdim._neighbors.graphs import symmetric_graph
from lowdim._neighbors.neighborhoods import Neighborhoods
from lowdim._numerics import norms
from lowdim._numerics.eigen import signs
from lowdim._runtime.threads import each, spans
from lowdim._runtime.types import Floats, Ints, Precision

LANDMARKS = 256

# Each costs a search through the whole graph.
GRAPH_LANDMARKS = 48

# A landmark this many times farther from the others than usual would claim an axis.
OUTLYING = 10

# Up to this many rows, float64 costs little.
FEW_ROWS = 2000


def outline(near: Neighborhoods, most: int, rng: np.random.Generator) -> Floats:
    """Up to `most` float32 coordinates of order 1 for each vertex, widest first."""
    n, space = len(near), near.space
    if isinstance(near.index, EdgeIndex):
        chosen = rng.permutation(n)[:GRAPH_LANDMARKS]
        paths = _path_lengths(near, chosen)
        return _Scaling(paths[chosen], most, np.float64).place(paths)

    chosen = rng.permutation(n)[:LANDMARKS]
    delta = space.subset(chosen).matrix(np.float64)
    remoteness = np.median(delta, axis=1)
    usual = np.flatnonzero(remoteness <= OUTLYING * np.median(remoteness))
    landmarks, delta = space.subset(chosen[usual]), delta[np.ix_(usual, usual)]
    coarse = n > FEW_ROWS and 1e-6 < delta.max() < 200 * np.median(np.sort(delta)[:, 1])
    scaling = _Scaling(delta, most, np.float32 if coarse else np.float64)

    def place(rows: slice) -> Floats:
        own = space.own_rows(np.arange(rows.start, rows.stop))
        return scaling.place(landmarks.distances(own, scaling.dtype))

    place(slice(0, 1))  # Fills the caches on all workers.
    return np.vstack(each(place, spans(n, 2 * landmarks.cost, 96), "outline"))


class _Scaling:
    """Nyström's formula, for the axes that stand clear of rounding."""

    def __init__(self, delta: Floats, most: int, dtype: Precision) -> None:
        self.dtype, self.unit = dtype, float(delta.max()) or 1.0
        squares = np.square(delta / self.unit)
        self.means = squares.mean(axis=0).astype(dtype)
        squares -= squares.mean(axis=0)
        values, vectors = np.linalg.eigh(squares.mean(axis=1, keepdims=True) - squares)
        clear = np.sum(values > 100 * np.finfo(dtype).eps * values[-1])
        self.width = max(1, min(most, int(clear)))
        values, axes = values[::-1][: self.width], vectors.T[::-1][: self.width]
        axes = axes * (-signs(axes) / np.sqrt(2 * np.maximum(values, 1e-30)))[:, None]
        self.panels = norms.pack(axes.astype(dtype, "C"))

    def place(self, delta: Floats) -> Floats:
        # Only the direction of an outlier matters, and its squares could overflow.
        delta /= np.maximum(delta[:, :1] / OUTLYING, self.unit)
        squares = np.square(delta, out=delta)
        squares -= self.means
        squares -= squares.mean(axis=1, keepdims=True)
        out = np.empty((len(delta), self.width), self.dtype)
        pairwise.fill(squares, self.panels, pairwise.PRODUCTS, out, self.width)
        return out.astype(np.float32, copy=False)


def _path_lengths(near: Neighborhoods, sources: Ints) -> Floats:
    """From each vertex to the sources. Separate parts are put well apart."""
    from scipy.sparse.csgraph import dijkstra

    tails = np.arange(len(near)).repeat(near.indices.shape[1])
    edges = tails, near.indices.ravel(), near.distances.ravel()
    lengths = dijkstra(symmetric_graph(len(near), edges), indices=sources).T.copy()
    lengths[np.isinf(lengths)] = 1.5 * lengths[np.isfinite(lengths)].max()
    return lengths
