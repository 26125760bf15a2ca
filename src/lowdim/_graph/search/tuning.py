"""Choosing a search, and how hard it must work for the recall that is asked for.

The true neighbours of two samples of rows are found. The first sets the effort, and
the second measures the recall that results. Since a row's neighbours do not depend
on the others, all this is settled before the long search starts.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from lowdim._core.threads import each
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.vector_space import NormSpace
from lowdim._graph.search.cells import FULL_REACH, CellIndex, cell_count, metric_cells
from lowdim._graph.search.exact import SCREEN_SPARE, suits_tree
from lowdim._graph.search.index import Index
from lowdim._graph.search.norm_cells import (
    BLUR,
    NormCells,
    norm_cells,
    suits_norm_cells,
)
from lowdim._graph.search.sketch import LEAST_KEPT
from lowdim._graph.ties import TIED_IN_SINGLE

# The default of `neighbors`. A missed neighbour is replaced by one barely farther.
DEFAULT_RECALL = 0.95
# Up to this many rows, an exact search costs little more than an approximate one.
EXACT_SEARCH_ROWS = 10_000
# In each sample: the recall's standard error is then about 0.005.
SAMPLE_ROWS = 384
# A sketch is tried on so many rows, and passes if its lists lose under this share.
VALIDATION_ROWS, MOST_LOST = 48, 0.02

# The shares of near rows' squared distances that are tried for a sketch, in turn. With
# fewer rows than this for each neighbour, ranking outweighs what the first would save.
KEPT_SHARES, ROWS_FOR_NARROWEST = (0.6, 0.8, 1), 200

# An exact search's shortlists hold at least this many times k, and may take this share
# of the time of a scan to rank. That spares most rows a second scan.
EXACT_SURPLUS, RANKING_SHARE = 2.5, 1 / 32

# The misses that are allowed start at this share of those that the recall permits, and
# shrink by it, down to the fewest that a sample can show.
TIGHTENING, FEWEST_MISSES = 0.8, 3
# The sketch may cause this share of the misses, and the reach the others.
SKETCH_SHARE = 1 / 3

# Below this many nanoseconds for all pairs, forming cells saves nothing.
WORTH_CELLS = 4e7
# With fewer cells, the first visits alone measure most of the rows.
FEWEST_CELLS = 5

# What a row's visits add in Python, under a metric that is no norm.
VISIT_NANOSECONDS = 30_000

# Under a metric that breaks the triangle inequality, no reach is sure to be enough.
ANY_REACH = 1e6
LEAST_REACH = 0.01

# Where most rows need only a short reach, a group of another shape may need more. So
# the first of these is taken that costs at most this many times as much.
SAFER_REACHES, SAFETY_COST = (0.35, 0.3, 0.25, 0.2, 0.15, 0.1), 1.3

# 64 MB of them.
MOST_DISTANCES = 2**23

# A sketch that needs shortlists this many times k keeps too little to pay.
MOST_SURPLUS = 8

# At this reach, nearly all that a list misses is the fault of the sketch.
NEARLY_FULL_REACH = 0.8

# The shortlists that span the least are made again. This share of them costs little.
DOUBTED_SHARE = 0.02

Cells = TypeVar("Cells", bound=CellIndex)


@dataclasses.dataclass(frozen=True)
class Tuned:
    index: Index
    recall: float


def tuned_index(space: Space, k: int, recall: float, rng: np.random.Generator) -> Tuned:
    """An index for the k nearest others of each row. No two rows may be equal."""
    m = len(space)
    small = m * space.cost < WORTH_CELLS or cell_count(m, k) < FEWEST_CELLS
    if small or suits_tree(space) or not space.has_formula:
        return Tuned(Index(space=space), 1.0)
    recall = 1.0 if m <= EXACT_SEARCH_ROWS else recall
    if (normed := space.normed) is not None and suits_norm_cells(normed):
        return _tuned_under_norm(normed, k, recall, rng)
    exact = Index(space=space)
    if recall == 1:
        return Tuned(exact, 1.0)
    cells, samples = metric_cells(space, k, rng), _Samples(exact, k, rng)
    allowing = functools.partial(samples.with_reach, cells, most=ANY_REACH)

    def pays(index: Index) -> bool:
        # The exact search measures each pair only once.
        return VISIT_NANOSECONDS + 2 * index.cost < space.cost / 2

    tuned = samples.reaching(recall, allowing) if pays(allowing(1 - recall)) else None
    return tuned if tuned and pays(tuned.index) else Tuned(exact, 1.0)


def _tuned_under_norm(
    space: NormSpace, k: int, recall: float, rng: np.random.Generator
) -> Tuned:
    exact = _exact_cells(space, k, rng)
    if recall == 1:
        return Tuned(exact, 1.0)
    samples = _Samples(exact, k, rng)
    ranks = np.arange(1, k + 1)
    if exact.sketch.axes is not None:
        most = MOST_SURPLUS * (k + 1)
        ranks = samples.in_blocks(
            exact.tuned(reach=NEARLY_FULL_REACH).ranks_in_sketch,
            samples.true_indices,
            most=most,
        )

    def allowing(misses: float) -> CellIndex:
        length = (
            max(k, np.quantile(ranks, 1 - SKETCH_SHARE * misses, method="higher")) + 1
        )
        lost = float(np.mean(ranks >= length))
        cells = samples.with_reach(
            exact.tuned(surplus=float(length / (k + 1))), misses - lost
        )
        spanned = samples.in_blocks(cells.spans_in_sketch, k=k + 1)
        usual = np.quantile(np.nan_to_num(spanned), DOUBTED_SHARE)
        return cells.tuned(assurance=float(np.clip(usual, LEAST_KEPT, 1 - BLUR)))

    return samples.reaching(recall, allowing) or Tuned(exact, 1.0)


def _exact_cells(space: NormSpace, k: int, rng: np.random.Generator) -> NormCells:
    """In the cheapest sketch that can tell a row's neighbours from the others."""
    own, most = (
        rng.choice(len(space), VALIDATION_ROWS, replace=False),
        MOST_SURPLUS * (k + 1),
    )
    for kept in KEPT_SHARES[len(space) < ROWS_FOR_NARROWEST * k :]:
        cells = norm_cells(space, k, rng, kept)
        if cells.blurred(own, k + 1).sum() > 1:
            cells = norm_cells(space, k, rng, 1, np.float64)
        if cells.sketch.axes is None:
            break
        d, width = cells.sketch.shape
        length = max(EXACT_SURPLUS * (k + 1), RANKING_SHARE * len(space) * width / d)
        cells = cells.tuned(surplus=length / (k + 1))
        near = cells.tuned(reach=NEARLY_FULL_REACH, surplus=2 * MOST_SURPLUS)
        ranks = near.ranks_in_sketch(own, near.from_own(own, k)[1], most)
        if np.mean(ranks == most) < MOST_LOST:
            return cells
    return cells.tuned(surplus=1 + SCREEN_SPARE / k)


class _Samples:
    def __init__(self, exact: Index, k: int, rng: np.random.Generator) -> None:
        self.k = k
        rows = rng.choice(len(exact.space), 2 * SAMPLE_ROWS, replace=False)
        self.tuning, self.testing = np.split(rows, 2)
        distances, indices = _neighbours_of(exact, rows, k)
        self.true_indices, self.true_radii = (
            indices[:SAMPLE_ROWS],
            distances[SAMPLE_ROWS:, -1:],
        )

    def reaching(
        self, recall: float, allowing: Callable[[float], CellIndex]
    ) -> Tuned | None:
        """Allow fewer and fewer misses, until the recall is clearly reached."""
        misses = TIGHTENING * (1 - recall)
        while misses * self.true_indices.size > FEWEST_MISSES:
            index = allowing(misses)
            found = _neighbours_of(index, self.testing, self.k)[0]
            shares = np.mean(found <= self.true_radii * (1 + TIED_IN_SINGLE), axis=1)
            if shares.mean() - 2 * shares.std() / math.sqrt(len(shares)) >= recall:
                return Tuned(index, float(shares.mean()))
            misses *= TIGHTENING
        return None

    def with_reach(
        self, cells: Cells, misses: float, most: float = FULL_REACH - LEAST_REACH
    ) -> Cells:
        """With the reach that leaves this share of true neighbours unvisited."""
        reaches = self.in_blocks(cells.reaches, k=self.k + 1)
        needed = np.take_along_axis(reaches, cells.cell_of[self.true_indices], axis=1)
        reach = np.quantile(needed, min(1 - misses, 1), method="higher")
        reach, sizes = (
            float(np.clip(reach, LEAST_REACH, most)),
            np.bincount(cells.cell_of),
        )

        def reaching(reach: float) -> Cells:
            visited = np.mean((reaches <= reach) @ sizes) / len(cells.space)
            return cells.tuned(reach=reach, visited=float(visited))

        enough = reaching(reach)
        safer = (reaching(wider) for wider in SAFER_REACHES if wider > reach)
        return next((c for c in safer if c.cost <= SAFETY_COST * enough.cost), enough)

    def in_blocks(self, task: Callable[..., Any], *more: Ints, **options: int) -> Any:
        blocks = np.split(np.arange(SAMPLE_ROWS), 2)
        parts = each(
            lambda b: task(self.tuning[b], *(x[b] for x in more), **options), blocks
        )
        return np.concatenate(parts)


def _neighbours_of(index: Index, own: Ints, k: int) -> tuple[Floats, Ints]:
    size = SAMPLE_ROWS // 2
    if not isinstance(index, CellIndex):  # It holds a block's distances to all rows.
        size = max(1, MOST_DISTANCES // len(index.space))
    blocks = np.array_split(own, max(2, math.ceil(len(own) / size)))
    found = each(lambda some: index.from_own(some, k), blocks, "measuring recall")
    distances, indices = map(np.concatenate, zip(*found, strict=True))
    return distances, indices
