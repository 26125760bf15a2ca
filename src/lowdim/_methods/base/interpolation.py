"""Placing a row by piecewise linear interpolation between anchors."""

import functools
from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.records import record
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.space import Space
from lowdim._data.sparse import dense
from lowdim._graph.copies import distinct
from lowdim._graph.partial_rows import graph_index
from lowdim._graph.search.index import Index
from lowdim._kernels.algebra import blend
from lowdim._methods.base.by_distance import ByDistance
from lowdim._methods.base.patches import (
    FromWide,
    Patches,
    ToWide,
    fit_patches,
    patches_from_wide,
    patches_to_wide,
)

# Beyond this many columns, patches are kept as mixes of rows, and not as slopes.
WIDE = 1000


def interpolation(space: Space, places: Floats, slack: float = 2.0) -> "Interpolation":
    """From the rows of a space, and others near them, to their `places`.

    Patches that disagree by `slack` times the anchors' spacing lie across a tear.
    """
    space, position = distinct(space)
    if len(space) < len(position):
        places = places[np.unique(position, return_index=True)[1]]
    places = places.astype(np.float64, copy=False)
    places = places if issparse(places) else np.ascontiguousarray(places)
    has_vectors = space.vectors is not None
    is_wide = has_vectors and max(space.shape[1], places.shape[1]) > WIDE
    if is_wide or space.is_sparse or issparse(places):
        return WideInterpolation(
            space=space.detached(), places=places, slack=slack, stretches=None
        )
    stretches = None if has_vectors else fit_patches(space, places).stretches
    return Interpolation(
        space=space.detached(), places=places, slack=slack, stretches=stretches
    )


def blended(predictions: Floats, distances: Floats, tolerances: Floats) -> Floats:
    """The blend of each row's k predictions, with a tolerance for each of them."""
    n, k, width = predictions.shape
    # The kernel blends patches, so pass each prediction as a patch with no slope.
    out, nowhere = np.empty((n, width)), np.zeros((n * k, 1))
    blend.interpolate(
        nowhere[:n],
        distances,
        np.arange(n * k).reshape(n, k),
        nowhere,
        np.ascontiguousarray(predictions).reshape(n * k, width),
        np.zeros((n * k, width, 1)),
        tolerances,
        out,
    )
    return out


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
        distances, nearest = self._search.nearest(rows, min(m, k + 1))
        copied = self.originals.of(rows, distances, nearest)
        if k == m:  # No anchor is left out, so no weight needs to reach 0.
            distances = np.column_stack([distances, 2 * distances[:, -1]])
        places = self._blend(rows, distances, np.ascontiguousarray(nearest[:, :k]))
        # With missing values, other anchors may be at distance 0 as well.
        places[copied >= 0] = dense(self.places[copied[copied >= 0]])
        return places

    def on_patch(self, rows: Any, anchors: Ints) -> Floats:
        """Each row's place by the patch of one given anchor alone."""
        distances = np.tile([1.0, 2.0], (len(anchors), 1))
        return self._blend(rows, distances, anchors.astype(np.intp)[:, None])

    def _blend(self, rows: Any, distances: Floats, nearest: Ints) -> Floats:
        out = np.empty((len(distances), self.shape[1]))
        blend.interpolate(
            self.space.chart(rows),
            distances,
            nearest,
            self._sources,
            self.places,
            self._patches.slopes,
            self.slack * self._patches.stretches,
            out,
        )
        return out

    @functools.cached_property
    def _search(self) -> Index:
        return graph_index(self.space)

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


@record("wide_interpolation")
class WideInterpolation(Interpolation):
    """The same, where either the anchors or their `places` are sparse or wide rows."""

    places: Annotated[Floats | csr_array, "m p"]

    @property
    def cost(self) -> float:
        return 2 * self.space.cost + 2000 + 50 * self.shape[1]

    @property
    def least_block(self) -> int:
        return 1 if self._is_to_wide else self.space.least_block

    def _blend(self, rows: Any, distances: Floats, nearest: Ints) -> Floats:
        if len(self.space) == 1:
            return dense(self.places).repeat(len(nearest), axis=0)
        predictions = self._span_patches.predict(rows, nearest)
        stretches = self._span_patches.stretches[nearest.ravel()]
        return blended(predictions, distances, self.slack * stretches)

    @functools.cached_property
    def _span_patches(self) -> FromWide | ToWide:
        fit = patches_to_wide if self._is_to_wide else patches_from_wide
        return fit(self.space, self.places)

    @property
    def _is_to_wide(self) -> bool:
        d, p = self.shape
        return issparse(self.places) or (p > d and not self.space.is_sparse)

    def _is_consistent(self) -> bool:
        both_sparse = self.space.is_sparse and issparse(self.places)
        has_vectors = self.space.vectors is not None
        return self.places.dtype == np.float64 and has_vectors and not both_sparse
