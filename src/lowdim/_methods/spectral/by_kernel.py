"""Placing a row by its kernel values with reference rows."""

from typing import Annotated, Any

from lowdim._core.numerics.products import product
from lowdim._core.records import record
from lowdim._core.types import Data, Floats
from lowdim._data.table import Table
from lowdim._methods.base.novelty import Scorer
from lowdim._methods.base.placer import Placer
from lowdim._methods.spectral.kernel_novelty import KernelRows
from lowdim._methods.spectral.similarity import Similarity


@record("by_kernel")
class ByKernel(Placer):
    """Nyström's formula, y = k @ coefficients.T + offset, which centres k too."""

    similarity: Annotated[Similarity, "m d"]
    coefficients: Annotated[Floats, "p m"]
    offset: Annotated[Floats, "p"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.similarity.shape[1], len(self.offset)

    @property
    def cost(self) -> float:
        return self.similarity.cost

    @property
    def least_block(self) -> int:
        return self.similarity.least_block

    def scorer(self, units: Floats | None) -> Scorer:
        return KernelRows(self.similarity)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.similarity.read(X, columns)

    def place(self, rows: Any) -> Floats:
        values = self.similarity.between(rows)
        return product(values, self.coefficients, squared=False) + self.offset
