"""Placing a row by its distances to the reference rows of a space.

Places are in the space's units.
"""

import functools
from typing import Annotated, Any, Literal

import numpy as np

from lowdim._core.numerics.products import product
from lowdim._core.records import record
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import row_keys
from lowdim._graph.ties import nearest_of
from lowdim._kernels.mds import pinning, stress
from lowdim._methods.base.by_distance import ByDistance, precision_of
from lowdim._methods.spectral.corrections import TWINS

# A row is far beyond the landmarks at this many times the radius of their map.
FAR = 10

# Rows with missing values may be nearer to a row than its copy is.
N_SUSPECTS = 4

Weighting = Literal["uniform", "inverse"]

WEIGHTINGS: dict[str, int] = {
    "uniform": stress.UNIFORM,
    "inverse": stress.INVERSE,
    "step": stress.STEP,
    "exponential": stress.EXPONENTIAL,
}


@record("descent")
class OwnStress(ByDistance):
    """Minimises a row's own stress against the fixed map, from the nearest row."""

    places: Annotated[Floats, "p m"]
    weighting: Weighting

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.shape[1], len(self.places)

    @property
    def cost(self) -> float:
        return self.space.cost + 3 * self.places.size

    def place(self, rows: Any) -> Floats:
        delta = self.space.distances(rows, precision_of(self.places))
        known = np.where(delta < 0, np.inf, delta) if delta.min() < 0 else delta
        k = min(N_SUSPECTS, len(self.space))
        least, nearest = nearest_of(self.space, known, k, row_keys(rows))
        # A training row keeps its place, which weights and ties also had a say in.
        copied = self.originals.of(rows, np.where(least > TWINS, least, 0), nearest)
        starts = np.where(new := copied < 0, nearest[:, 0], copied)
        points = np.ascontiguousarray(self.places[:, starts].T)
        moved, targets = points[new], self.targets(delta if new.all() else delta[new])
        tol = 1e-12 if delta.dtype == np.float32 else 1e-20
        stress.place(targets, None, WEIGHTINGS[self.weighting], self.places, moved, tol)
        points[new] = moved
        points[np.isinf(least[:, 0])] = np.nan  # Reported by the caller as too far.
        return points

    def targets(self, delta: Floats) -> Floats:
        """The map distances that these data distances ask for."""
        return delta


@record("replay")
class Replay(ByDistance):
    """Sends a row through the pinned steps that were recorded among the landmarks.

    It starts from a linear function of its squared distances to the first few.
    """

    coefficients: Annotated[Floats, "p a"]
    offset: Annotated[Floats, "p"]
    weighting: Weighting
    pivots: Annotated[Ints, "t < m"]
    rates: Annotated[Floats, "t"]
    pins: Annotated[Floats, "t p"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.shape[1], len(self.offset)

    @property
    def cost(self) -> float:
        return self.space.cost + self.pins.size / 6

    @property
    def least_block(self) -> int:
        # Each step waits for the last, so it takes many rows to keep a core busy.
        return max(256, self.space.least_block)

    def place(self, rows: Any) -> Floats:
        return self.place_by(self.distances(rows))

    def distances(self, rows: Any) -> Floats:
        return self.space.distances_transposed(rows, precision_of(self.pins))

    def place_by(self, delta: Floats) -> Floats:
        """Places for the columns of an (m, n) block of distances."""
        anchors = np.ascontiguousarray(
            delta[: self.coefficients.shape[1]].T, np.float64
        )
        start = product(anchors, self.coefficients, squared=True) + self.offset
        # That formula fails for a row far beyond the landmarks, and pins that far off
        # barely move it under Sammon's weights. So it starts at its true distance.
        if (far := delta[self.pivots[-1]] > FAR * self._radius).any():
            rays = (
                start[far] - self.pins[-1] + self._radius * np.eye(1, len(self.offset))
            )
            lengths = delta[self.pivots[-1], far] / np.linalg.norm(rays, axis=1)
            start[far] = self.pins[-1] + rays * lengths[:, None]
        Y = np.ascontiguousarray(start.T, delta.dtype)
        steps = self.pivots.astype(np.intp, copy=False), self.rates, None, self.pins
        pinning.replay(
            delta, None, WEIGHTINGS[self.weighting], *steps, Y, 0, Y.shape[1]
        )
        return Y.T

    @functools.cached_property
    def _radius(self) -> float:
        return float(np.abs(self.pins - self.pins[-1]).max())

    def _is_consistent(self) -> bool:
        alike = self.rates.dtype == self.pins.dtype
        return alike and 0 < self.coefficients.shape[1] <= len(self.space)
