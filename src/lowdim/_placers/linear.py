"""Placing rows by an affine map."""

from typing import Annotated, Any, ClassVar

import numpy as np
from scipy.sparse import issparse

from lowdim._core.inputs import read_table
from lowdim._core.placer import Placer
from lowdim._core.records import record
from lowdim._core.table import Table
from lowdim._core.types import Data, Floats


@record("linear")
class Linear(Placer):
    """y = (x − mean) @ encoder.T, and x = y @ decoder + mean."""

    mean: Annotated[Floats, "d"]
    encoder: Annotated[Floats, "p d"]
    decoder: Annotated[Floats, "p d"]

    threaded: ClassVar[bool] = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.encoder.shape[1], len(self.encoder)

    @property
    def cost(self) -> float:
        return self.encoder.size / 20

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_table(
            X, min_rows=0, sparse=True, columns=columns, width=self.shape[0]
        )

    def place(self, rows: Any) -> Floats:
        if issparse(rows):
            return rows @ self.encoder.T - self.encoder @ self.mean
        return np.subtract(rows, self.mean, dtype=np.float64) @ self.encoder.T

    def restore(self, points: Floats) -> Floats:
        return points @ self.decoder + self.mean
