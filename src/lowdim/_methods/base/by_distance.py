"""The base of the placers that measure a row against reference rows."""

import functools
from typing import Annotated

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Data, Floats, Precision
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.copies import Originals
from lowdim._graph.geodesics import straightened, vertex_index
from lowdim._methods.base.nearness import nearness_in
from lowdim._methods.base.novelty import Scorer
from lowdim._methods.base.placer import KeptRows, Placer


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

    def kept_rows(self) -> KeptRows:
        return KeptRows(vertex_index(self.space).space)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.space.read(X, columns)

    @functools.cached_property
    def originals(self) -> Originals:
        return Originals(straightened(self.space))
