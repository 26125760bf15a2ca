"""Placing each row where its nearest prototype is."""

from typing import Annotated

from lowdim._input.table import Table
from lowdim._model.novelty import Scorer
from lowdim._model.placer import Placer
from lowdim._neighbors.index import Index
from lowdim._pipeline.nearness import Nearness
from lowdim._quantization.voronoi import Voronoi
from lowdim._runtime.types import Data, Floats
from lowdim._storage.records import record


@record("nearest")
class Nearest(Placer):
    cells: Annotated[Voronoi, "m d"]
    places: Annotated[Floats, "m p"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape[1], self.places.shape[1]

    @property
    def cost(self) -> float:
        return self.cells.cost

    @property
    def least_block(self) -> int:
        return self.cells.space.least_block

    def scorer(self, units: Floats | None) -> Scorer:
        if self.cells.missing:
            return NearestUnit(self.cells)
        return Nearness(Index(space=self.cells.space), k=1)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.cells.read(X, columns)

    def place(self, rows: Floats) -> Floats:
        return self.places.take(self.cells.nearest(rows)[1][:, 0], axis=0)


class NearestUnit(Nearness):
    """The cells search for it, since they can leave missing values out."""

    def __init__(self, cells: Voronoi) -> None:
        super().__init__(Index(space=cells.space), k=1)
        self.cells = cells

    def nearest_distances(self, rows: Floats, k: int) -> Floats:
        return self.cells.nearest(rows, k)[0] / self.space.unit
