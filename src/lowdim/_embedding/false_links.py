"""Listed neighbours that say nothing of where a row lies."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lowdim._runtime.types import Bools, Floats, Ints
from lowdim._spaces.space import Space

# Distances within this share of each other are tied, even in float32.
TIED = 1e-6

# So many reference rows show whether a distance is the usual one.
COMPARED_ROWS = 64


def without_idle_links(
    space: Space, rows_at: Callable[[Ints], Any], distances: Floats
) -> None:
    """Put them at an infinite distance. `rows_at` gives the rows of some lists."""
    distances[_tied_with_most(space, rows_at, distances)] = np.inf


def _tied_with_most(
    space: Space, rows_at: Callable[[Ints], Any], distances: Floats
) -> Bools:
    """A document is at cosine distance 1 from all with which it shares no word."""
    last = distances[:, -1:]
    false = distances >= last * (1 - 2 * TIED)
    suspects = np.flatnonzero(false[:, -2:].sum(axis=1) == 2)
    usual = np.zeros(len(distances), bool)
    if len(suspects):
        compared = np.random.default_rng(0).choice(
            len(space), min(COMPARED_ROWS, len(space)), replace=False
        )
        others = space.subset(compared).distances(rows_at(suspects), np.float64)
        usual[suspects] = np.isclose(others, last[suspects], 2 * TIED, 0).mean(1) > 0.5
    return false & usual[:, None]
