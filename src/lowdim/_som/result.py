"""The result of a self-organizing map."""

from typing import Annotated, ClassVar, Literal

from lowdim._model.projection import Projection
from lowdim._quantization.codebook import Codebook
from lowdim._runtime.types import Floats, Ints
from lowdim._spaces.metrics import Metric
from lowdim._storage.records import record


@record("som_result")
class SOMResult(Projection):
    """The map of `som`: a `Projection` with these fields.

    Each row lies at its best unit: `embedding` is ``positions[units]``. The m units
    are numbered in C order, so ``reshape(grid_shape)`` lays any value of theirs out
    as the grid.

    Attributes
    ----------
    codebook : Codebook
        The units' vectors, with each one's count of rows. Its `history` is empty.
    positions : ndarray of shape (m, p)
        The units' places. Unit (i, j) of a rectangular grid is at (i, j), and that
        of a hexagonal one at (i·√3/2, j), with ½ added to j where i is odd.
    units : ndarray of shape (N,)
        Each row's best unit.
    quantization_error : float
        The mean distance from a row to its best unit.
    topographic_error : float
        The share of rows whose two best units are not adjacent.
    umatrix : ndarray of shape grid_shape
        The mean distance from each unit's vector to those of the adjacent units.
    grid_shape : tuple of int
        The grid's sides.
    grid : "hexagonal" or "rectangular"
        The grid's kind.
    """

    codebook: Annotated[Codebook, "m d"]
    positions: Annotated[Floats, "m p"]
    units: Annotated[Ints, "n < m"]
    quantization_error: float
    topographic_error: float
    umatrix: Floats
    grid_shape: Annotated[tuple[int, ...], "p"]
    grid: Literal["hexagonal", "rectangular"]
    _metric: Metric

    _figures: ClassVar[tuple[str, ...]] = ("quantization_error", "topographic_error")

    def _summary(self) -> list[str]:
        sides = "x".join(map(str, self.grid_shape))
        return [f"{sides} {self.grid} grid", *super()._summary()]

    def _is_consistent(self) -> bool:
        umatrix = self.umatrix
        return umatrix.shape == self.grid_shape and umatrix.size == len(self.positions)

    def _why_rows_are_needed(self) -> str | None:
        return self.codebook._why_rows_are_needed()
