"""A force that holds groups of rows at their true distances.

The rows are cut into cells, and each cell feels the gradient of the metric stress
between all their centroids. A cell's rows are pushed alike, so the force moves groups
and leaves their insides to the links.
"""

import functools
from collections.abc import Iterator

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.numerics.lists import as_matrix
from lowdim._core.types import Floats, Ints
from lowdim._data.table import Table
from lowdim._graph.search.winners import Winners
from lowdim._kernels.distances import pairwise
from lowdim._kernels.embedding import centroids as kernel
from lowdim._methods.sne.force import Step, Tasks, zero_field

# Enough to tell apart the groups that one picture can show.
CELLS = 100

# Cells beyond the radius that holds this share of the rows are drawn in to it. At their
# true distance, a few outliers would shrink the rest of the map to a dot.
INNER_SHARE = 0.95

# The force at layout=1. At twice this, clusters begin to touch.
STRENGTH = 2.0


def cut_into_cells(points: Floats, rng: np.random.Generator) -> Ints:
    """One step of k-means from random rows. More steps change no score."""
    cells = _nearest(points, points[rng.permutation(len(points))[:CELLS]])
    return _nearest(points, _means(points, cells))


class Layout:
    """Σ m′·(1 − δ/d)·(c − c′) for a row's cell, over the map's squared radius.

    The links set the map's size, so δ is rescaled at each step to leave that alone.

    `points` are the rows' coordinates in the data, and `weights` the sums of their
    links, with a mean of 1. A row is pushed in proportion to its weight, and less
    once it is far from its cell. An equal push would carry a loose row off the map.
    """

    def __init__(
        self, points: Floats, cells: Ints, weights: Floats, p: int, layout: float
    ) -> None:
        n, self._layout = len(points), layout
        self._weights = np.maximum(weights, 1e-6, dtype=np.float32)
        self._cells = np.unique(cells, return_inverse=True)[1].astype(np.int32)
        self._totals = np.bincount(self._cells, self._weights).astype(np.float32)
        masses, centres = np.bincount(self._cells) / n, _means(points, self._cells)
        self._masses = masses.astype(np.float32)
        self._distances = _wanted_distances(centres, masses).astype(np.float32)

        self.field, self.strength, self.cost = zero_field(n, p), 0.0, 0.0
        m, width = len(masses), self.field.shape[1]
        shapes = (width, m), (m, width), (m,)
        self._scratch = [np.empty(shape, np.float32) for shape in shapes]

    def update(self, step: Step) -> Iterator[Tasks]:
        self.strength = STRENGTH * self._layout * step.exaggeration / len(self.field)
        if not step.renews_far_forces:
            return
        cells = self._cells, self._weights, self._totals, self._masses, self._distances
        arrays = step.places, *cells, *self._scratch, self.field
        yield [functools.partial(kernel.stress_slopes, *arrays)]


def _wanted_distances(centres: Floats, masses: Floats) -> Floats:
    median = np.quantile(centres, 0.5, axis=0, weights=masses, method="inverted_cdf")
    offsets = centres - median
    radii = np.linalg.norm(offsets, axis=1)
    inner = np.quantile(radii, INNER_SHARE, weights=masses, method="inverted_cdf")
    offsets *= np.minimum(1, (inner or radii.max()) / np.maximum(radii, 1e-30))[:, None]
    distances: Floats = norms.between(offsets, offsets, pairwise.EUCLIDEAN)
    return distances / (distances.max() or 1)


def _nearest(points: Floats, centres: Floats) -> Ints:
    """Each point's centre, numbered among those that have a point."""
    winners = Winners(centres, 1.0, pairwise.EUCLIDEAN)
    cells = Table(points).map(lambda rows: winners.find(rows)[1], cost=winners.cost)
    return (np.cumsum(np.bincount(cells[:, 0]) > 0) - 1)[cells[:, 0]]


def _means(points: Floats, cells: Ints) -> Floats:
    counts, ones = np.bincount(cells), np.ones((len(cells), 1), np.float32)
    sums = as_matrix(cells, ones, len(counts)).T @ points
    return (sums / counts[:, None]).astype(np.float32)
