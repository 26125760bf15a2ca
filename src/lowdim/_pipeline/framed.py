"""A solver's map, moved into the frame that the caller sees."""

import functools
from typing import Annotated, Any

import numpy as np

from lowdim._core.placer import Blocking, Placer
from lowdim._core.records import record
from lowdim._core.table import Table
from lowdim._core.types import Data, Floats
from lowdim._pipeline.interpolation import interpolation
from lowdim._spaces.vector_space import vector_space


@record("framed")
class Framed(Placer):
    """y = (inner(x) − centre) @ turn, where `turn` rotates and restores the units.

    `anchors` are rows whose `places` on the finished map are known, and the inverse
    interpolates between them. They are None if the fit was given no vectors.
    """

    inner: Annotated[Placer, "d p"]
    centre: Annotated[Floats, "p"]
    turn: Annotated[Floats, "p p"]
    anchors: Annotated[Floats | None, "m d"]
    places: Annotated[Floats | None, "m p"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.inner.shape

    def blocking(self, table: Table) -> Blocking:
        return self.inner.blocking(table)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.inner.read(X, columns)

    def place(self, rows: Any) -> Floats:
        return np.einsum("ij,jk->ik", self.inner.place(rows) - self.centre, self.turn)

    def restore(self, points: Floats) -> Floats:
        return self._inverse.place(points)

    def restore_all(self, table: Table) -> Floats:
        return self._inverse.place_all(table)

    @functools.cached_property
    def _inverse(self) -> Placer:
        if self.anchors is None or self.places is None:
            raise ValueError(
                "This map was fitted to precomputed values, so it knows no features "
                "to map back to. Fit it to the rows themselves."
            )
        return self._interpolate(self.places, self.anchors)

    def _is_consistent(self) -> bool:
        return (self.anchors is None) == (self.places is None)

    def _interpolate(self, places: Floats, anchors: Floats) -> Placer:
        # Neighbours on a map differ by all that it left out, which is no tear.
        return interpolation(vector_space(places, "euclidean"), anchors, slack=6.0)
