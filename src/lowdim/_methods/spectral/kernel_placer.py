"""Kernel PCA's model: placing new rows, scoring their novelty, and mapping back."""

import functools
from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.numerics.products import product
from lowdim._core.records import record
from lowdim._core.threads import spans
from lowdim._core.types import Data, Floats
from lowdim._data.spaces.rows import fit_space
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.vector_space import vector_space
from lowdim._data.table import Table
from lowdim._graph.search.index import Index
from lowdim._methods.base.framed import Framed, inverse_between
from lowdim._methods.base.nearness import Nearness, nearness_in
from lowdim._methods.base.novelty import Scorer
from lowdim._methods.base.placer import KeptRows, Placer
from lowdim._methods.spectral.kernels import (
    Given,
    OfVectors,
    Similarity,
    SparseSimilarity,
)

# The inverse's smoothing is chosen by 4-fold cross-validation on up to 1,000 rows.
PARTS = 4
MOST_TRIAL_ANCHORS = 1000


class KernelRows(Scorer):
    """Euclidean, since a kernel levels off, and far rows would all score alike."""

    def __init__(self, similarity: Similarity) -> None:
        self.similarity = similarity

    def measure(self, table: Table) -> Floats:
        return self._nearness.measure(table)

    def usual_at_fit(
        self, table: Table, places: Floats, averaged: bool
    ) -> float | None:
        if isinstance(self.similarity, Given) or self.similarity.shape[0] == table.n:
            return None
        return self._nearness.usual_at_fit(table, places, averaged)

    def usual_among_own(self) -> float:
        return self._nearness.usual_among_own()

    @functools.cached_property
    def _nearness(self) -> Nearness:
        if (space := _euclidean_space(self.similarity)) is None:
            raise ValueError(
                "A row's values under a precomputed kernel leave out its own, so they "
                "do not say how far away it is. Fit to the rows, or to distances."
            )
        return nearness_in(space)


def _euclidean_space(similarity: Similarity) -> Space | None:
    """Of the rows that a kernel keeps. A precomputed kernel has none."""
    if isinstance(similarity, SparseSimilarity):
        rows = similarity.squares.rows
    elif isinstance(similarity, OfVectors):
        rows = similarity.rows
    else:
        return None
    return fit_space(rows, "euclidean", Table(rows))


@record("by_kernel")
class ByKernel(Placer):
    """Nyström's formula, y = k @ coefficients.T + offset, which centres k too."""

    similarity: Annotated[Similarity, "m d"]
    coefficients: Annotated[Floats, "p m"]
    offset: Annotated[Floats, "p"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.similarity.shape[1], len(self.offset)

    @property
    def cost(self) -> float:
        return self.similarity.cost

    @property
    def least_block(self) -> int:
        return self.similarity.least_block

    def scorer(self, units: Floats | None) -> Scorer:
        return KernelRows(self.similarity)

    def kept_rows(self) -> KeptRows | None:
        space = _euclidean_space(self.similarity)
        return None if space is None else KeptRows(space)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.similarity.read(X, columns)

    def place(self, rows: Any) -> Floats:
        values = self.similarity.between(rows)
        return product(values, self.coefficients, squared=False) + self.offset


@record("folded")
class Folded(Framed):
    """A frame whose inverse interpolates between local means of the anchors.

    Where a map folds, the best guess at a point is the mean of the rows around it,
    and not any one of them. Where it does not, held-out anchors choose no smoothing.
    """

    @functools.cached_property
    def _inverse(self) -> Placer:
        places, anchors = self.places, self.anchors
        if places is not None and anchors is not None:
            k = self._best_smoothing(places, anchors)
            anchors = _local_means(places, anchors, k)
        return inverse_between(places, anchors)

    def _best_smoothing(self, places: Floats, anchors: Any) -> int:
        if len(places) < 2 * PARTS:
            return 0
        order = np.random.default_rng(0).permutation(len(places))[:MOST_TRIAL_ANCHORS]
        if issparse(anchors):  # An empty column is never missed.
            anchors = anchors[:, np.union1d(anchors[order].indices, 0)]
        errors = {k: 0.0 for k in (0, 4, 12, 36) if k < len(order) / 3}
        for held in np.array_split(order, PARTS):
            kept = np.setdiff1d(order, held)
            for k in errors:
                means = _local_means(places[kept], anchors[kept], k)
                trial = inverse_between(places[kept], means)
                for some in spans(len(held), 4 * anchors.shape[1]):
                    rows = held[some]
                    misses = trial.place_all(Table(places[rows])) - anchors[rows]
                    errors[k] += np.square(misses, dtype=np.float64).sum()
        return min(errors, key=errors.__getitem__)


def _local_means(places: Floats, anchors: Floats, k: int) -> Floats:
    """Each anchor, averaged with its k nearest on the map."""
    if k == 0:
        return anchors
    m = len(places)
    others = Index(space=vector_space(places, "euclidean")).among_own(k)[1]
    links = np.ones(m * k), others.ravel(), np.arange(m + 1) * k
    return (csr_array(links, shape=(m, m)) @ anchors + anchors) / (k + 1)
