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
        # The first term keeps a block of centred rows in cache.
        return 8 * self.shape[0] + self.encoder.size / 50

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_table(
            X, min_rows=0, sparse=True, columns=columns, width=self.shape[0]
        )

    def place(self, rows: Any) -> Floats:
        if issparse(rows):
            return _SparseLinear(self, Table(rows)).place(rows)
        return np.subtract(rows, self.mean, dtype=np.float64) @ self.encoder.T

    def place_all(self, table: Table) -> Floats:
        if table.is_sparse:
            return _SparseLinear(self, table).place_all(table)
        return super().place_all(table)

    def restore(self, points: Floats) -> Floats:
        return points @ self.decoder + self.mean


class _SparseLinear(Placer):
    """A `Linear` laid out for one sparse table, whose rows must not be centred."""

    def __init__(self, linear: Linear, table: Table) -> None:
        self._weights = np.ascontiguousarray(linear.encoder.T)
        self._shift = linear.encoder @ linear.mean
        self._stored = table.values.nnz / max(table.n, 1)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._weights), len(self._shift)

    @property
    def cost(self) -> float:
        return (self._stored + 1) * (len(self._shift) + 4) / 4

    def place(self, rows: Any) -> Floats:
        return rows @ self._weights - self._shift
