"""The base of the placers that put a row among its nearest training rows."""

from typing import Annotated, Any

import numpy as np

from lowdim._input.table import Table
from lowdim._model.novelty import Gauge
from lowdim._model.placer import Placer
from lowdim._neighbors.index import Index
from lowdim._pipeline.nearness import Nearness
from lowdim._runtime.types import Data, Floats, Ints
from lowdim._storage.records import record


@record()
class ByNeighbors(Placer):
    """A row at distance 0 from one of the index's rows gets that row's place."""

    index: Annotated[Index, "m d"]
    places: Annotated[Floats, "m p"]
    k: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.index.shape[1], self.places.shape[1]

    @property
    def cost(self) -> float:
        return self.index.cost + 200 * self.k

    @property
    def least_block(self) -> int:
        return self.index.least_block

    def gauge(self, units: Floats | None) -> Gauge:
        return Nearness(self.index)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.index.read(X, columns)

    def place(self, rows: Any) -> Floats:
        distances, nearest = self.index.nearest(rows, self.k)
        places = self.places[nearest[:, 0]].astype(np.float64)
        if len(new := np.flatnonzero(distances[:, 0] > 0)):
            places[new] = self.place_among(rows[new], distances[new], nearest[new])
        return places

    def place_among(self, rows: Any, distances: Floats, nearest: Ints) -> Floats:
        """The places of rows that are new, given their k nearest.

        A row of a graph may have fewer. Its list then ends at infinity.
        """
        raise NotImplementedError

    def _is_consistent(self) -> bool:
        return 1 <= self.k <= len(self.places)
