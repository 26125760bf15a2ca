"""Mapping back from a map that lays distant rows on one spot."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.records import record
from lowdim._core.threads import spans
from lowdim._core.types import Floats
from lowdim._data.spaces.vector_space import vector_space
from lowdim._data.table import Table
from lowdim._graph.search.index import Index
from lowdim._methods.base.framed import Framed
from lowdim._methods.base.placer import Placer

# The smoothing is chosen by cross-validation.
PARTS = 4
MOST_TRIAL_ANCHORS = 1000


@record("folded")
class Folded(Framed):
    """A frame whose inverse interpolates between local means of the anchors.

    Where a map folds, the best guess at a point is the mean of the rows around it,
    and not any one of them. Where it does not, held-out anchors choose no smoothing.
    """

    def _interpolate(self, places: Floats, anchors: Floats) -> Placer:
        k = self._best_smoothing(places, anchors)
        return super()._interpolate(places, _local_means(places, anchors, k))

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
                trial = super()._interpolate(places[kept], means)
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
