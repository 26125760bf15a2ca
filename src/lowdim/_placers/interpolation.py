"""Placing a row by piecewise linear interpolation between anchors."""

import functools
from typing import Annotated, Any

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Floats
from lowdim._geometry.patches import fit_patches
from lowdim._geometry.space import Space
from lowdim._kernels import blend
from lowdim._placers.by_distance import ByDistance


def interpolation(space: Space, places: Floats, slack: float = 2.0) -> "Interpolation":
    """From the rows of a space, and others near them, to their `places`.

    Patches that disagree by `slack` times the anchors' spacing lie across a tear.
    """
    space, position = space.distinct()
    places = places[np.unique(position, return_index=True)[1]].astype(np.float64, "C")
    slopes, stretches = fit_patches(space, space.own_chart(), places)
    return Interpolation(
        space=space.detached(),
        places=places,
        slopes=slopes,
        tolerances=slack * stretches,
    )


@record("interpolation")
class Interpolation(ByDistance):
    """Exact at the anchors and on a flat sheet, and continuous except at a tear."""

    places: Annotated[Floats, "m p"]
    slopes: Annotated[Floats, "m p chart"]
    tolerances: Annotated[Floats, "m"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.shape[1], self.places.shape[1]

    @property
    def cost(self) -> float:
        return self.space.cost + 500 + 10 * self.slopes[0].size

    def place(self, rows: Any) -> Floats:
        m = len(self.space)
        k = min(m, 2 * min(*self.shape, 4) + 1)
        gaps, nearest = self.space.nearest(rows, min(m, k + 1))
        if k == m:  # No anchor is left out, so no weight needs to reach 0.
            gaps = np.column_stack([gaps, 2 * gaps[:, -1]])
        out = np.empty((len(gaps), self.shape[1]))
        blend.interpolate(
            self.space.chart(rows),
            gaps,
            np.ascontiguousarray(nearest[:, :k]),
            self._sources,
            self.places,
            self.slopes,
            self.tolerances,
            out,
        )
        return out

    @functools.cached_property
    def _sources(self) -> Floats:
        return self.space.own_chart()

    def _is_consistent(self) -> bool:
        arrays = (self.places, self.slopes, self.tolerances)
        doubles = all(array.dtype == np.float64 for array in arrays)
        return doubles and self.slopes.shape[2] == self._sources.shape[1]
