"""Placing a new row on a neighbour embedding."""

from typing import Any

import numpy as np

from lowdim._embedding.affinities import by_rank
from lowdim._pipeline.by_neighbors import ByNeighbors
from lowdim._runtime.types import Floats, Ints
from lowdim._storage.records import record

STEPS = 8


@record("attracted")
class Attracted(ByNeighbors):
    """A row settles where the pull of its neighbours balances.

    Their places may lie in several clusters, and their mean in none. So it starts at
    the place that has the most weight near it, and the kernel's tail lets the others
    go. The repulsion is left out, since it would push the row to its cluster's rim.
    """

    @property
    def cost(self) -> float:
        return self.index.cost + 10 * self.k**2

    def place_among(self, rows: Any, distances: Floats, nearest: Ints) -> Floats:
        weights = by_rank(distances).astype(np.float64)
        axes = np.ascontiguousarray(self.places[nearest].transpose(2, 0, 1), np.float64)
        squares = sum(np.square(axis[:, :, None] - axis[:, None]) for axis in axes)
        densest = (weights[:, None] / (1 + squares)).sum(axis=2).argmax(axis=1)
        places = axes[:, np.arange(len(nearest)), densest]
        for _ in range(STEPS):
            pulls = weights / (1 + np.square(axes - places[:, :, None]).sum(axis=0))
            places = (axes * pulls).sum(axis=2) / pulls.sum(axis=1)
        return places.T
