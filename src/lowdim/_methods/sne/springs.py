"""The force that holds pinned rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lowdim._core.types import Floats
from lowdim._methods.sne.force import Step, Tasks, as_field, zero_field

# At stiffness=1, a pin pulls as a link with this share of all the row's weight. The
# neighbours then win wherever they agree on another place.
PIN_SHARE = 0.25

# A stiffer spring than this is rigid in float32.
STIFFEST = 1e12


class Pinning(NamedTuple):
    """`pins` is NaN for a free row. A spring pulls hardest at about `width` from it."""

    pins: Floats
    stiffness: float
    width: float


class Springs:
    """A link from each pinned row to its pin, in proportion to the row's `weights`.

    `mobility` is the share of a step that each row may take, so that a stiff spring
    does not swing. It is 0 for a rigid one.
    """

    cost = 0.0

    def __init__(self, pinning: Pinning, weights: Floats) -> None:
        pins, stiffness, width = pinning
        pinned, self._rigid = ~np.isnan(pins[:, :1]), stiffness > STIFFEST
        self._pins, self._softening = as_field(np.nan_to_num(pins)), 1 + width**2
        constants = pinned * weights[:, None] * PIN_SHARE * min(stiffness, STIFFEST)
        self._constants = constants.astype(np.float32)
        yielding = 1 / (1 + self._constants / self._softening)
        self.mobility: Floats = yielding * ~(pinned & self._rigid)
        self.field, self.strength = zero_field(*pins.shape), 0.0

    def update(self, step: Step) -> Iterator[Tasks]:
        def pull() -> None:
            offsets = np.subtract(step.places, self._pins, out=self.field)
            squares = np.einsum("ij,ij->i", offsets, offsets)[:, None]
            offsets *= self._constants / (self._softening + squares)

        self.strength = step.exaggeration / len(self.field)
        yield [] if self._rigid else [pull]
