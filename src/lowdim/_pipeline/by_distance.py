"""The base of the placers that measure a row against reference rows."""

from typing import Annotated

import numpy as np

from lowdim._input.table import Table
from lowdim._model.novelty import Scorer
from lowdim._model.placer import Placer
from lowdim._pipeline.nearness import nearness_in
from lowdim._runtime.types import Data, Floats, Precision
from lowdim._spaces.space import Space
from lowdim._storage.records import record


def precision_of(array: Floats) -> Precision:
    return np.float32 if array.dtype == np.float32 else np.float64


@record()
class ByDistance(Placer):
    space: Annotated[Space, "m d"]

    @property
    def least_block(self) -> int:
        return self.space.least_block

    def scorer(self, units: Floats | None) -> Scorer:
        return nearness_in(self.space)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.space.read(X, columns)
