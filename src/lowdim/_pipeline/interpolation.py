"""Placing a row by piecewise linear interpolation between anchors."""

import functools
from typing import Annotated, Any

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Floats
from lowdim._kernels import blend
from lowdim._neighbors.exact import ExactSearch, exact_search
from lowdim._pipeline.by_distance import ByDistance
from lowdim._pipeline.patches import Patches, fit_patches
from lowdim._spaces.space import Space


def interpolation(space: Space, places: Floats, slack: float = 2.0) -> "Interpolation":
    """From the rows of a space, and others near them, to their `places`.

    Patches that disagree by `slack` times the anchors' spacing lie across a tear.
    """
    space, position = space.distinct()
    places = places[np.unique(position, return_index=True)[1]].astype(np.float64, "C")
    has_vectors = space.vectors is not None
    stretches = None if has_vectors else fit_patches(space, places).stretches
    return Interpolation(
        space=space.detached(), places=places, slack=slack, stretches=stretches
    )


@record("interpolation")
class Interpolation(ByDistance):
    """Exact at the anchors and on a flat sheet, and continuous except at a tear.

    The patches are larger than the anchors and dearer than many a map, so they are
    fitted on first use. Anchors without vectors have patches without slopes, and
    keep their `stretches`, which need the distances between them.
    """

    places: Annotated[Floats, "m p"]
    slack: float
    stretches: Annotated[Floats | None, "m"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.shape[1], self.places.shape[1]

    @property
    def cost(self) -> float:
        return self.space.cost + 500 + 10 * self._sources[0].size * self.shape[1]

    def place(self, rows: Any) -> Floats:
        m = len(self.space)
        k = min(m, 2 * min(*self.shape, 4) + 1)
        gaps, nearest = self._search.nearest(rows, min(m, k + 1))
        if k == m:  # No anchor is left out, so no weight needs to reach 0.
            gaps = np.column_stack([gaps, 2 * gaps[:, -1]])
        out = np.empty((len(gaps), self.shape[1]))
        blend.interpolate(
            self.space.chart(rows),
            gaps,
            np.ascontiguousarray(nearest[:, :k]),
            self._sources,
            self.places,
            self._patches.slopes,
            self.slack * self._patches.stretches,
            out,
        )
        return out

    @functools.cached_property
    def _search(self) -> ExactSearch:
        return exact_search(self.space)

    @functools.cached_property
    def _sources(self) -> Floats:
        return self.space.own_chart()

    @functools.cached_property
    def _patches(self) -> Patches:
        if self.stretches is None:
            return fit_patches(self.space, self.places)
        return Patches(np.zeros((*self.places.shape, 1)), self.stretches)

    def _is_consistent(self) -> bool:
        arrays = [self.places] + [self.stretches] * (self.stretches is not None)
        doubles = all(np.result_type(array) == np.float64 for array in arrays)
        return doubles and (self.stretches is None) != (self.space.vectors is None)
