"""Placing each row where its nearest prototype is."""

from typing import Annotated

from lowdim._core.placer import Placer
from lowdim._core.records import record
from lowdim._core.table import Table
from lowdim._core.types import Data, Floats
from lowdim._quantization.voronoi import Voronoi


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

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.cells.read(X, columns)

    def place(self, rows: Floats) -> Floats:
        return self.places.take(self.cells.nearest(rows)[1][:, 0], axis=0)
