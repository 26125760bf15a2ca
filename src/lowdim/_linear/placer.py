"""Placing rows by an affine map."""

import functools
from typing import Annotated, Any, ClassVar

import numpy as np
from scipy.sparse import issparse

from lowdim._input.rows import read_table
from lowdim._input.table import Table
from lowdim._kernels.algebra import moments
from lowdim._model.placer import Blocking, Placer
from lowdim._runtime.types import Data, Floats
from lowdim._storage.records import record

# Up to this many axes, our kernel on all threads is quicker than BLAS.
FEW_AXES = 48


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
        return 2 * self.shape[0] + self.encoder.size / 50

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_table(
            X, min_rows=0, sparse=True, columns=columns, width=self.shape[0]
        )

    def place(self, rows: Any) -> Floats:
        p = self.shape[1]
        if issparse(rows):
            return (rows @ self._weights)[:, :p] - self._place_of_mean
        mean = self.mean.astype(np.float64, copy=False)
        if p > FEW_AXES:
            return (rows - mean) @ self.encoder.T
        places = np.zeros((len(rows), p))
        moments.project(places, Table(rows).whole(), mean, self._weights)
        return places

    def blocking(self, table: Table) -> Blocking:
        p = self.shape[1]
        if table.is_sparse:
            entries = table.values.nnz / max(table.n, 1)
            return Blocking((entries + 1) * (p / 2 + 2), least=8, threaded=True)
        if p <= FEW_AXES:
            return Blocking(self.encoder.size / 20, least=8, threaded=True)
        return super().blocking(table)

    def restore(self, points: Floats) -> Floats:
        return points @ self.decoder + self.mean

    @functools.cached_property
    def _weights(self) -> Floats:
        """The encoder's transpose, padded to whole vectors."""
        d, p = self.shape
        weights = np.zeros((d, p + -p % moments.PAD))
        weights[:, :p] = self.encoder.T
        return weights

    @functools.cached_property
    def _place_of_mean(self) -> Floats:
        return self.encoder @ self.mean
