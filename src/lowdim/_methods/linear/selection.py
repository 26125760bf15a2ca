"""Placing rows by keeping some of their columns."""

from typing import Annotated, Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.records import record
from lowdim._core.types import Data, Floats, Ints
from lowdim._data.rows import read_table
from lowdim._data.table import Table
from lowdim._methods.base.novelty import Residual, Scorer
from lowdim._methods.base.placer import Placer


@record("selection")
class Selection(Placer):
    """y = x[indices]. On the way back, the other columns take their `mean`."""

    indices: Annotated[Ints, "p < d"]
    mean: Annotated[Floats, "d"]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.mean), len(self.indices)

    @property
    def cost(self) -> float:
        return 2 * len(self.indices) + len(self.mean) / 10

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_table(
            X, min_rows=0, sparse=True, columns=columns, width=self.shape[0]
        )

    def scorer(self, units: Floats | None) -> Scorer:
        return Residual(self, units, rank=1)  # The other columns get only their means.

    def place(self, rows: Any) -> Floats:
        if issparse(rows):
            return rows[:, self.indices].toarray()
        return rows.take(self.indices, axis=1)

    def restore(self, points: Floats) -> Floats:
        rows = np.tile(self.mean.astype(points.dtype), (len(points), 1))
        rows[:, self.indices] = points
        return rows
