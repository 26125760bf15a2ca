"""Placing a row by a fitted function of its distances."""

from typing import Annotated, Any, Self

import numpy as np

from lowdim._core.records import Record, fields_of, record
from lowdim._core.types import Floats
from lowdim._methods.mds.placers import OwnStress, Replay
from lowdim._methods.mds.shepard import ShepardCurve


@record()
class WithDisparities(Record):
    knots: Annotated[Floats, "knots"]
    heights: Annotated[Floats, "knots"]

    def targets(self, delta: Floats) -> Floats:
        return ShepardCurve(self.knots, self.heights)(delta)

    def _is_consistent(self) -> bool:
        ascending = len(self.knots) > 1 and bool(np.all(np.diff(self.knots) > 0))
        return ascending and super()._is_consistent()


@record("transformed_descent")
class TransformedOwnStress(WithDisparities, OwnStress):
    pass


@record("transformed_replay")
class TransformedReplay(WithDisparities, Replay):
    @classmethod
    def of(cls, replay: Replay, line: ShepardCurve, size: float) -> Self:
        """Steps recorded on the line's heights, for a map `size` times as large."""
        resized: dict[str, Any] = {
            # The start is linear in squared heights, which grow by size².
            "coefficients": replay.coefficients / size,
            "offset": replay.offset * size,
            "pins": replay.pins * size,
        }
        return cls(**fields_of(replay) | resized, **line.scaled(size)._asdict())

    def distances(self, rows: Any) -> Floats:
        return self.targets(super().distances(rows))
