"""Idle links: those that say nothing of where a row lies.

A document is at cosine distance 1 from all with which it shares no word. If it shares
words with too few, its list of neighbours ends in some of the rest, drawn by lot.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.types import Bools, Floats, Ints
from lowdim._data.spaces.keys import sample_by_key
from lowdim._data.spaces.space import Space
from lowdim._graph.ties import TIED_IN_SINGLE

# A link is idle if over half of all rows are just as far, and at most a tenth farther.
LEAST_TIED, MOST_FARTHER = 0.5, 0.1

# From beyond this many diameters of the data, all rows look tied, but the nearest still
# tell on which side a row lies.
FARTHEST = 10


class IdleLinks:
    """Marks the idle entries in lists of a space's rows. They are always the last."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def of_new(self, rows: Any, distances: Floats) -> Bools:
        if self.space.takes_edges and issparse(rows):
            return np.zeros(distances.shape, bool)  # The caller chose these links.
        return self._find(rows.__getitem__, distances)

    def of_own(self, own: Ints, distances: Floats) -> Bools:
        if not self.space.keeps_distances:
            return np.zeros(distances.shape, bool)
        return self._find(lambda some: self.space.own_rows(own[some]), distances)

    def _find(self, rows_at: Callable[[Ints], Any], distances: Floats) -> Bools:
        k, last = distances.shape[1], distances[:, -1]
        idle = np.zeros(distances.shape, bool)
        # In a list that holds half of all rows, little was left to chance.
        if not self.space.hashed or len(self.space) <= 2 * k or k < 2:
            return idle
        # Only lists that end in a tie are examined: one idle link does no harm.
        low, high = last * (1 - TIED_IN_SINGLE), last * (1 + TIED_IN_SINGLE)
        suspects = np.flatnonzero((distances[:, -2] >= low) & (last > 0))
        if len(suspects):
            suspects = suspects[last[suspects] <= FARTHEST * self._diameter]
        if len(suspects):
            low, high = low[suspects, None], high[suspects, None]
            others = self._sample.distances(rows_at(suspects), np.float64)
            farther = np.mean(others > high, axis=1)
            tied = np.mean(others >= low, axis=1) - farther
            is_usual = (tied > LEAST_TIED) & (farther <= MOST_FARTHER)
            idle[suspects] = is_usual[:, None] & (distances[suspects] >= low)
        return idle

    @functools.cached_property
    def _sample(self) -> Space:
        return self.space.subset(sample_by_key(self.space.keys))

    @functools.cached_property
    def _diameter(self) -> float:
        if not self.space.keeps_distances:
            return np.inf
        return float(np.quantile(self._sample.matrix(np.float64), 0.9))
