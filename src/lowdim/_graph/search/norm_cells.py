"""The search by cells under a norm: shortlist in a sketch, then rank exactly."""

import functools
import math
from typing import Annotated, Any

import numpy as np

from lowdim._core.records import record
from lowdim._core.threads import spans
from lowdim._core.types import Bools, Floats, Ints, Precision
from lowdim._data.spaces.keys import Keys, row_keys
from lowdim._data.spaces.space import LEAST_BLOCK
from lowdim._data.spaces.vector_space import IN_RANGE, NormSpace
from lowdim._data.table import Table
from lowdim._graph.search.cells import (
    FULL_REACH,
    CellIndex,
    reaches,
    visit_all,
    visit_within,
)
from lowdim._graph.search.centres import Centres, fit_centres
from lowdim._graph.search.shortlists import Layout, Lists, lay_out
from lowdim._graph.search.sketch import Sketch, fit_sketch
from lowdim._graph.ties import nearest_of, tie_keys
from lowdim._kernels.distances import pairwise
from lowdim._kernels.search import shortlists

# For each of the kernels' norms, the true metric that ranks rows in the same order.
METRIC_OF = {
    pairwise.EUCLIDEAN: pairwise.EUCLIDEAN,
    pairwise.SQUARES: pairwise.EUCLIDEAN,
    pairwise.MANHATTAN: pairwise.MANHATTAN,
    pairwise.CHEBYSHEV: pairwise.CHEBYSHEV,
}

# A shortlist is blurred if its rounding is over this share of its radius.
BLUR = 0.05

# A list that leaves a doubt is made again, this many times longer.
GROWTH = 3


def suits_norm_cells(space: NormSpace) -> bool:
    return space.norm.norm in METRIC_OF


def norm_cells(
    space: NormSpace,
    k: int,
    rng: np.random.Generator,
    kept: float,
    dtype: Precision = np.float32,
) -> "NormCells":
    """The sketch should keep the share `kept` of near rows' squared distances."""
    metric, points = METRIC_OF[space.norm.norm], own_points(space)
    sketch = fit_sketch(points, kept if metric == pairwise.EUCLIDEAN else 1, rng)
    coarse = _sketched(sketch, points, dtype)
    centres = fit_centres(coarse, k, metric, rng)
    labels = centres.nearest_to(coarse, "forming cells")
    used = np.bincount(labels, minlength=len(centres)) > 0
    index = NormCells(
        space=space,
        cell_of=(np.cumsum(used, dtype=np.int32) - 1)[labels],
        sketch=sketch,
        centres=centres.points[used],
    )
    index._cache.update(points=points, layout=index._lay_out(coarse))
    if sketch.axes is not None:
        index._cache["coarse"] = coarse
    return index


def own_points(space: NormSpace) -> Floats:
    if _is_plain(space):
        return space.rows
    cost = 10 * space.shape[1]
    return Table(space.rows).map(functools.partial(_points, space), cost=cost)


def _points(space: NormSpace, rows: Floats) -> Floats:
    """Rows between which the kernel's norm gives the metric, in their own precision."""
    dtype = space.rows.dtype if _is_moderate(space) else np.float64
    lifted = rows if _is_plain(space) else space.coordinates(rows, np.float64)
    return np.ascontiguousarray(lifted, dtype)


def _is_plain(space: NormSpace) -> bool:
    """Whether the rows serve as they are, which saves a copy of them all."""
    return space.norm.is_plain and space.whitening is None and _is_moderate(space)


def _is_moderate(space: NormSpace) -> bool:
    """Whether float32 can square the differences."""
    return IN_RANGE[0] < space.scale < IN_RANGE[1]


def _sketched(sketch: Sketch, points: Floats, dtype: Precision) -> Floats:
    d, width = sketch.shape
    cost = 2 * d + (d > width) * d * width / 40
    return Table(points).map(
        lambda rows: sketch(rows, dtype), cost=cost, least=LEAST_BLOCK
    )


@record("norm_cells")
class NormCells(CellIndex):
    """A row's shortlist is `surplus` times as long as the neighbours that it needs.

    At the full reach the search is exact. No distance in the sketch exceeds the true
    one, so a list holds all k nearest if its worst is farther in the sketch than the
    k-th is in truth. The lists that leave a doubt are made again, longer.

    At a lower reach, a list must only span the share `assurance` of that distance, as
    nearly all do. The others are of a group that the sketch or its rounding blurs.
    """

    sketch: Annotated[Sketch, "lifted w"]
    centres: Annotated[Floats, "c w"]
    surplus: float = 1.0
    assurance: float = 0.0

    @property
    def exact(self) -> bool:
        return self.reach >= FULL_REACH

    @property
    def cost(self) -> float:
        pairs = len(self.centres) + self.visited * len(self.space)
        return 2000 + 10 * self.shape[1] + pairs * (0.3 + self.centres.shape[1] / 40)

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        with np.errstate(over="ignore"):
            points = _points(self._space, rows)
        distances, indices = self._find(
            points, self.sketch(points, self._dtype), row_keys(rows), k
        )
        if (overflowed := ~np.isfinite(distances[:, -1])).any():
            exact = super().nearest(rows[overflowed], k)
            distances[overflowed], indices[overflowed] = exact
        return distances, indices

    def reaches(self, own: Ints, k: int) -> Floats:
        coarse = self._own_coarse(own)
        return reaches(
            self._lists(coarse, self._length(k)), self._centres.to_all(coarse)
        )

    def ranks_in_sketch(self, own: Ints, others: Ints, most: int) -> Ints:
        """Where others[a] stand in the list of row own[a]: `most` if not before."""
        lists = self._shortlisted(self._own_coarse(own), min(most, len(self.space)))[0]
        listed = lists.candidates()[:, None, :] == others[:, :, None]
        return np.where(listed.any(axis=2), listed.argmax(axis=2), most)

    def blurred(self, own: Ints, k: int) -> Bools:
        """Whether rounding in the sketch is a large part of these rows' radii."""
        lists, rounding = self._shortlisted(self._own_coarse(own), k)
        return rounding > BLUR * lists.radii()

    def spans_in_sketch(self, own: Ints, k: int) -> Floats:
        """The share of each row's distance to its k-th that its shortlist spans."""
        keys, coarse = self.space.keys[own], self._own_coarse(own)
        return self._ranked(self._points[own], coarse, keys, k, self._length(k))[2]

    def _with_self(self, own: Ints, k: int) -> tuple[Floats, Ints]:
        keys = self.space.keys[own]
        return self._find(self._points[own], self._own_coarse(own), keys, k)

    def _find(
        self, points: Floats, coarse: Floats, keys: Keys, k: int
    ) -> tuple[Floats, Ints]:
        raw, indices = self._assured(points, coarse, keys, k, self._length(k))
        space, distances = self._space, raw.astype(np.float64)
        if _is_plain(space):
            distances /= space.scale
        if space.norm.norm == pairwise.SQUARES:
            distances *= distances
        space.norm.finish(distances, space.scale)
        return distances, indices

    def _assured(
        self, points: Floats, coarse: Floats, keys: Keys, k: int, length: int
    ) -> tuple[Floats, Ints]:
        raw, indices, spanned = self._ranked(points, coarse, keys, k, length)
        needed, m = 1 if self.exact else self.assurance, len(self.space)
        if needed and length < m:
            doubtful, longer = np.flatnonzero(~(spanned > needed)), GROWTH * length
            for some in spans(len(doubtful), longer):
                at = doubtful[some]
                raw[at], indices[at] = self._assured(
                    points[at], coarse[at], keys[at], k, min(longer, m)
                )
        return raw, indices

    def _ranked(
        self, points: Floats, coarse: Floats, keys: Keys, k: int, length: int
    ) -> tuple[Floats, Ints, Floats]:
        """The best k of each shortlist, and the share of their radius that it spans."""
        lists, rounding = self._shortlisted(coarse, length)
        candidates = lists.candidates()
        raw = np.empty(candidates.shape, points.dtype)
        shortlists.measure(points, self._points, self._metric, candidates, raw)
        raw, indices = nearest_of(self.space, raw, k, keys, candidates)
        with np.errstate(all="ignore"):
            spanned = (lists.radii() - rounding) / (raw[:, -1] * self.sketch.zoom)
        return raw, indices, spanned

    def _rounding(self, coarse: Floats, to_centre: Floats, radii: Floats) -> Floats:
        """How far a distance near a row's radius may be out, with room to spare.

        Coordinates err in proportion to their size. A product errs in proportion to
        the squared offsets from a centre, which is at most `far` from the row. A list
        keeps its scores in float32, whatever the sketch's precision.
        """
        eps = np.finfo(coarse.dtype).eps * math.sqrt(self.sketch.shape[0] + 16)
        far = to_centre.astype(np.float64) + (1 + FULL_REACH) * radii
        sizes = np.abs(coarse).sum(axis=1)
        with np.errstate(invalid="ignore"):
            rounding = eps * (sizes + 2 * far**2 / np.maximum(radii, 1e-30))
        return rounding + 2 * np.finfo(np.float32).eps * radii

    def _length(self, k: int) -> int:
        return min(math.ceil(self.surplus * k), len(self.space))

    def _shortlisted(self, coarse: Floats, length: int) -> tuple[Lists, Floats]:
        """The lists, and how far rounding may have put their radii out."""
        lists = self._lists(coarse, length)
        distances, cells, bounds = self._centres.around(coarse)
        to_centre, limits = visit_all(lists, distances, cells, self.reach)
        if len(cells) < len(self.centres) and len(
            rows := np.flatnonzero(limits >= bounds)
        ):
            others = self._centres.to_all(coarse[rows])
            others[:, cells] = np.nan
            visit_within(
                lists, rows, others, np.arange(len(self.centres)), limits[rows]
            )
        return lists, self._rounding(coarse, to_centre, lists.radii())

    def _lists(self, coarse: Floats, length: int) -> Lists:
        if "layout" not in self._cache:
            own = _sketched(self.sketch, self._points, self._dtype)
            self._cache["layout"] = self._lay_out(own)
        return Lists(self._cache["layout"], coarse, length)

    def _own_coarse(self, own: Ints) -> Floats:
        if "coarse" in self._cache:
            return self._cache["coarse"][own]
        return self.sketch(self._points[own], self._dtype)

    def _lay_out(self, coarse: Floats) -> Layout:
        squares = self._metric == pairwise.EUCLIDEAN
        norm = pairwise.SQUARES if squares else self._metric
        return lay_out(coarse, self.cell_of, self.centres, norm, tie_keys(self.space))

    @property
    def _space(self) -> NormSpace:
        assert self.space.normed is not None
        return self.space.normed

    @property
    def _metric(self) -> int:
        return METRIC_OF[self._space.norm.norm]

    @property
    def _dtype(self) -> Any:
        return self.centres.dtype.type

    @property
    def _points(self) -> Floats:
        if "points" not in self._cache:
            self._cache["points"] = own_points(self._space)
        return self._cache["points"]

    @functools.cached_property
    def _centres(self) -> Centres:
        return Centres(self.centres, self._metric)

    def _is_consistent(self) -> bool:
        axes = self.sketch.axes
        return (
            self.space.normed is not None
            and suits_norm_cells(self._space)
            and self.sketch.shape[0] == len(self._space.centre)
            and (axes is None or axes.dtype == self.centres.dtype)
            and self.surplus >= 1
            and 0 <= self.assurance <= 1
            and self._has_cells(len(self.centres))
        )
