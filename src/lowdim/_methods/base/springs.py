"""The spring that ties a pinned row to its pin, in every method that takes `pin=`."""

from typing import NamedTuple

import numpy as np

from lowdim._core.types import Bools, Floats


class Springs(NamedTuple):
    """A row at r from its pin has the energy stiffness · reach²/2 · log(1 + r²/reach²).

    That is Hooke's law near the pin. Beyond `reach` the spring gives way, so that a row
    which has really changed moves all the way. `pins` is NaN for a free row.
    """

    pins: Floats
    stiffness: float
    reach: float

    @property
    def pinned(self) -> Bools:
        return ~np.isnan(self.pins[:, 0])

    def energies(self, places: Floats) -> Floats:
        """Each row's energy."""
        squares = self._stretches(places)[1][:, 0]
        return self.stiffness * self.reach**2 / 2 * np.log1p(squares)

    def slopes(self, places: Floats) -> Floats:
        """The gradient of each row's energy."""
        offsets, squares = self._stretches(places)
        return offsets * (self.stiffness / (1 + squares))

    def settled(self, free: Floats) -> Floats:
        """Where each row comes to rest, if a spring of stiffness 1 draws it to `free`.

        Let `free` be r from the pin, and q = r²/reach². The two forces balance at r/t,
        where t³ − (1 + stiffness)·t² + q·t − q = 0. A row that sets out from its pin
        stops at the largest real root, an eigenvalue of the companion matrix.
        """
        pinned, places = self.pinned, free.astype(np.float64)
        places[pinned] = self.pins[pinned]
        if self.stiffness < np.inf:
            offsets, q = (each[pinned] for each in self._stretches(free))
            companions = np.tile(np.eye(3, k=-1), (len(q), 1, 1))
            companions[:, 0] = np.hstack([np.full_like(q, 1 + self.stiffness), -q, q])
            roots = np.linalg.eigvals(companions)
            t = np.where(roots.imag == 0, roots.real, 1).max(axis=1, keepdims=True)
            places[pinned] += offsets / t
        return places

    def _stretches(self, places: Floats) -> tuple[Floats, Floats]:
        """The offsets from the pins, and a column of r²/reach². Free rows have 0."""
        offsets = places - self.pins
        offsets[np.isnan(offsets)] = 0
        return offsets, np.einsum("ij,ij->i", offsets, offsets)[:, None] / self.reach**2
