"""The random walk on a graph, behind Laplacian eigenmaps and diffusion maps."""

import dataclasses
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from lowdim._core.records import record
from lowdim._core.types import Floats, Ints
from lowdim._graph.graph import Graph, gaussian_affinities, local_widths
from lowdim._methods.base.by_neighbors import ByNeighbors
from lowdim._methods.spectral.eigenmap import Eigenmap

# Dividing by an eigenvalue of the walk that is nearer to 0 would only magnify noise.
LEAST_DECAY = 0.01


@dataclasses.dataclass(frozen=True)
class Walk:
    """A step from i to j is as likely as the weight W_ij = bias_i·bias_j·affinity.

    The affinity is Gaussian if there are `widths`. Otherwise it is 1, or is
    `given` by the caller.
    """

    weights: csr_array
    widths: Floats | None
    biases: Floats
    given: bool = False

    @classmethod
    def on(cls, graph: Graph, *, adaptive: bool) -> "Walk":
        """It never steps between the graph's outliers and its other vertices."""
        inner, ones = graph.split(graph.outliers), np.ones(len(graph))
        if adaptive and inner.strengths is not None:
            return cls(inner.strengths.astype(np.float64), None, ones, given=True)
        lengths = inner.lengths
        if not adaptive:
            return cls(_like(lengths, np.ones(lengths.nnz)), None, ones)
        widths = local_widths(graph.distances)
        affinities = gaussian_affinities(lengths.data, *_at_ends(lengths, widths))
        return cls(_like(lengths, affinities), widths, ones)

    @property
    def degrees(self) -> Floats:
        """A walk stays on a vertex without links, as on a loop of weight 1."""
        sums = self.weights.sum(axis=1)
        return np.where(sums > 0, sums, 1)

    def without_density(self, alpha: float) -> "Walk":
        """W becomes D^−α·W·D^−α."""
        biases = self.degrees**-alpha
        weights = _scaled(self.weights, biases)
        return dataclasses.replace(self, weights=weights, biases=self.biases * biases)

    def laplacian(self) -> tuple[csr_array, Floats]:
        """I − D^−½·W·D^−½, and its null vector."""
        roots = np.sqrt(self.degrees)
        identity = eye_array(len(roots), format="csr")
        return identity - _scaled(self.weights, 1 / roots), roots

    def placer(self, axes: Eigenmap, points: Floats) -> "ByStep":
        """`points` are the eigenvectors, each times a number of its own."""
        decays = 1 - axes.eigenvalues
        decays[np.abs(decays) < LEAST_DECAY] = 1
        factors, offsets = axes.frames(points)
        most_links = int(np.diff(axes.graph.lengths.indptr).max())
        return (ByGivenStep if self.given else ByStep)(
            index=axes.graph.index.detached(),
            places=points * factors + offsets,
            k=most_links if self.given else axes.graph.indices.shape[1],
            targets=points / decays[axes.parts] * factors + offsets,
            widths=self.widths,
            biases=self.biases,
        )


@record("by_step")
class ByStep(ByNeighbors):
    """Nyström's formula: the mean of the `targets` after one step of the walk.

    A step shrinks each axis by its eigenvalue, so the targets are divided by that.
    """

    targets: Annotated[Floats, "m p"]
    widths: Annotated[Floats | None, "m"]
    biases: Annotated[Floats, "m"]

    def place_among(self, rows: Any, distances: Floats, nearest: Ints) -> Floats:
        weights = self.biases[nearest] * self._affinities(distances, nearest)
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("ik,ikp->ip", weights, self.targets[nearest])

    def with_places(self, vertices: Ints, places: Floats) -> Self:
        targets = self.targets.copy()
        targets[vertices] = places
        moved = super().with_places(vertices, places)
        return dataclasses.replace(moved, targets=targets)

    def _affinities(self, distances: Floats, nearest: Ints) -> Floats:
        linked = np.isfinite(distances).astype(np.float64)
        if self.widths is None:
            return linked
        own = local_widths(distances)[:, None]
        return linked * gaussian_affinities(distances, own, self.widths[nearest])


@record("by_given_step")
class ByGivenStep(ByStep):
    """Under metric="affinity", where a distance is the reciprocal of a strength."""

    def _affinities(self, distances: Floats, nearest: Ints) -> Floats:
        return distances[:, :1] / distances


def _at_ends(graph: csr_array, values: Floats) -> tuple[Floats, Floats]:
    """The values of each edge's tail, and of its head."""
    return np.repeat(values, np.diff(graph.indptr)), values[graph.indices]


def _scaled(graph: csr_array, factors: Floats) -> csr_array:
    return _like(graph, graph.data * np.multiply(*_at_ends(graph, factors)))


def _like(graph: csr_array, values: Floats) -> csr_array:
    return csr_array((values, graph.indices, graph.indptr), graph.shape)
