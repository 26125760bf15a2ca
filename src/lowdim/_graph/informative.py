"""Links that say nothing of where a row lies.

A document is at cosine distance 1 from all with which it shares no word. If it has too
few others, its list ends in some of those, which were only drawn by lot.
"""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.types import Bools, Floats, Ints
from lowdim._data.spaces.space import Space

# Distances within this share of each other are tied, even in float32.
TIED = 2e-6

# A link is idle if more than this share of all rows are just as far, and no more than
# the second share are farther.
LEAST_TIED, MOST_FARTHER = 0.5, 0.1

# From beyond this many breadths of the data, rows only look tied, and the nearest of
# them still tells the side.
FARTHEST = 10


def idle_links(space: Space, rows: Any, distances: Floats) -> Bools:
    """Which entries of the rows' lists are idle. They are always the last."""
    if space.takes_edges and issparse(rows):
        return np.zeros(distances.shape, bool)  # The caller chose these links.
    return _idle(space, rows.__getitem__, distances)


def own_idle_links(space: Space, own: Ints, distances: Floats) -> Bools:
    """The same, for the lists of some of the space's own rows."""
    if not space.keeps_distances:
        return np.zeros(distances.shape, bool)
    return _idle(space, lambda some: space.own_rows(own[some]), distances)


def _idle(space: Space, rows_at: Any, distances: Floats) -> Bools:
    k, last = distances.shape[1], distances[:, -1:]
    idle = np.zeros(distances.shape, bool)
    # A list that holds much of the space leaves little to chance.
    if not space.hashed or len(space) <= 2 * k or k < 2:
        return idle
    # A single idle link is not seen here, and is outweighed by the others.
    suspects = np.flatnonzero(distances[:, -2] >= last[:, 0] * (1 - TIED))
    if len(suspects):
        lengths = last[suspects, 0]
        suspects = suspects[(lengths > 0) & (lengths <= FARTHEST * space.breadth)]
    if len(suspects):
        last = last[suspects]
        others = space.sample.distances(rows_at(suspects), np.float64)
        farther = np.mean(others > last * (1 + TIED), axis=1)
        tied = np.mean(others >= last * (1 - TIED), axis=1) - farther
        is_usual = (tied > LEAST_TIED) & (farther <= MOST_FARTHER)
        idle[suspects] = is_usual[:, None] & (distances[suspects] >= last * (1 - TIED))
    return idle
