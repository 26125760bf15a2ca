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

from lowdim._neighbors.cells import FULL_REACH, CellIndex, metric_cells
from lowdim._neighbors.exact import suits_tree
from lowdim._neighbors.index import Index
from lowdim._neighbors.norm_cells import BLUR, NormCells, norm_cells, suits_norm_cells
from lowdim._neighbors.sketch import LEAST_KEPT
from lowdim._runtime.threads import each
from lowdim._runtime.types import Floats, Ints
from lowdim._spaces.space import Space
from lowdim._spaces.vector_space import NormSpace

DEFAULT_RECALL = 0.95
# Up to this many rows, an exact search costs little more than an approximate one.
EXACT_SEARCH_ROWS = 10_000
SAMPLE_ROWS = 384

# Below this many nanoseconds for all pairs, forming cells saves nothing.
WORTH_CELLS = 4e7

# What a row's visits add in Python, under a metric that is no norm.
VISIT_NANOSECONDS = 30_000

# Under a metric that breaks the triangle inequality, no reach is sure to be enough.
ANY_REACH = 1e6

# Distances within this share of each other are tied, even in float32.
TIED = 1e-6

# A sketch that needs shortlists this many times k keeps too little to pay.
MOST_SURPLUS = 8

# Enough to judge a sketch by.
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
    small = m * space.cost < WORTH_CELLS or m < 8 * (k + 32)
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
        length = max(k, np.quantile(ranks, 1 - misses / 3, method="higher")) + 1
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
    own, most = rng.choice(len(space), 48, replace=False), MOST_SURPLUS * (k + 1)
    # Many neighbours among few rows take longer to rank than to shortlist.
    for kept in (0.6, 0.8, 1)[len(space) < 200 * k :]:
        cells = norm_cells(space, k, rng, kept)
        if cells.blurred(own, k + 1).sum() > 1:
            cells = norm_cells(space, k, rng, 1, np.float64)
        if cells.sketch.axes is None:
            break
        # Lists that take a fraction of the time to rank spare most rows a second scan.
        d, width = cells.sketch.shape
        length = max(2.5 * (k + 1), len(space) * width / (32 * d))
        cells = cells.tuned(surplus=length / (k + 1))
        near = cells.tuned(reach=NEARLY_FULL_REACH, surplus=2 * MOST_SURPLUS)
        ranks = near.ranks_in_sketch(own, near.from_own(own, k)[1], most)
        if np.mean(ranks == most) < 0.02:
            return cells
    return cells.tuned(surplus=1 + 3 / k)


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
        misses = 0.8 * (1 - recall)
        while misses * self.true_indices.size > 3:
            index = allowing(misses)
            found = _neighbours_of(index, self.testing, self.k)[0]
            shares = np.mean(found <= self.true_radii * (1 + TIED), axis=1)
            if shares.mean() - 2 * shares.std() / math.sqrt(len(shares)) >= recall:
                return Tuned(index, float(shares.mean()))
            misses *= 0.8
        return None

    def with_reach(
        self, cells: Cells, misses: float, most: float = FULL_REACH - 0.01
    ) -> Cells:
        """With the reach that leaves this share of true neighbours unvisited."""
        reaches = self.in_blocks(cells.reaches, k=self.k + 1)
        needed = np.take_along_axis(reaches, cells.cell_of[self.true_indices], axis=1)
        reach = np.quantile(needed, min(1 - misses, 1), method="higher")
        reach = float(np.clip(reach, 0.01, most))
        visited = np.mean((reaches <= reach) @ np.bincount(cells.cell_of))
        return cells.tuned(reach=reach, visited=float(visited / len(cells.space)))

    def in_blocks(self, task: Callable[..., Any], *more: Ints, **options: int) -> Any:
        blocks = np.split(np.arange(SAMPLE_ROWS), 2)
        parts = each(
            lambda b: task(self.tuning[b], *(x[b] for x in more), **options), blocks
        )
        return np.concatenate(parts)


def _neighbours_of(index: Index, own: Ints, k: int) -> tuple[Floats, Ints]:
    # An exact search holds a block's distances to all rows.
    size = 192 if isinstance(index, CellIndex) else max(1, 2**23 // len(index.space))
    blocks = np.array_split(own, max(2, math.ceil(len(own) / size)))
    found = each(lambda some: index.from_own(some, k), blocks, "measuring recall")
    distances, indices = map(np.concatenate, zip(*found, strict=True))
    return distances, indices
