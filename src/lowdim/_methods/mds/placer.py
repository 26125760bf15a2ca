"""Placing a row by its distances to the reference rows of a space, in its units."""

from typing import Annotated, Any

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Floats
from lowdim._data.spaces.keys import row_keys
from lowdim._graph.ties import nearest_of
from lowdim._kernels.mds import stress
from lowdim._methods.base.by_distance import ByDistance, precision_of
from lowdim._methods.mds.disparities import ShepardCurve
from lowdim._methods.mds.pairs import WEIGHTINGS
from lowdim._methods.spectral.corrections import TWINS

# A row's copy is sought among this many nearest, since rows with missing values may be
# at distance 0 from it too.
N_SUSPECTS = 4


@record()
class ByStress(ByDistance):
    """A pair weighs δ^exponent, and aims for the distance δ on the map.

    If there are `knots`, it aims for the height of that Shepard curve at δ instead.
    """

    exponent: int
    knots: Annotated[Floats | None, "knots"] = None
    heights: Annotated[Floats | None, "knots"] = None

    def targets(self, delta: Floats) -> Floats:
        if self.knots is None or self.heights is None:
            return delta
        return ShepardCurve(self.knots, self.heights)(delta)

    def _is_consistent(self) -> bool:
        knots = self.knots
        ascending = knots is None or (len(knots) > 1 and np.all(np.diff(knots) > 0))
        paired = (knots is None) == (self.heights is None)
        return bool(ascending) and paired and self.exponent in WEIGHTINGS


@record("descent")
class OwnStress(ByStress):
    """Minimises a row's own stress against the fixed map, from the nearest row."""

    places: Annotated[Floats, "p m"]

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
        # A training row keeps its place, which the caller's weights also decided.
        copied = self.originals.of(rows, np.where(least > TWINS, least, 0), nearest)
        starts = np.where(new := copied < 0, nearest[:, 0], copied)
        points = np.ascontiguousarray(self.places[:, starts].T)
        moved, targets = points[new], self.targets(delta if new.all() else delta[new])
        tol = 1e-12 if delta.dtype == np.float32 else 1e-20
        stress.place(targets, None, WEIGHTINGS[self.exponent], self.places, moved, tol)
        points[new] = moved
        points[np.isinf(least[:, 0])] = np.nan  # Reported by the caller as too far.
        return points
