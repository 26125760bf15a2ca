"""Choosing a search, and how hard it must work for the recall that is asked for.

The true neighbours of a sample of rows show which reach would find enough of them.
Since a row's visits do not depend on the other rows, that is settled before the long
search starts.
"""

import math
from typing import Generic, TypeVar

import numpy as np

from lowdim._core.threads import each
from lowdim._data.spaces.space import Space
from lowdim._graph.search.cells import ANY_REACH, CellIndex, cell_count, metric_cells
from lowdim._graph.search.exact import suits_postings, suits_tree
from lowdim._graph.search.index import Index
from lowdim._graph.search.norm_cells import (
    GROWTH,
    LONGEST_LIST,
    NormCells,
    norm_cells,
)
from lowdim._graph.search.points import Points, points_of
from lowdim._graph.search.recall import Sample
from lowdim._graph.search.shortlists import LIST_STEP

# The default of `neighbors`. A missed neighbour is replaced by one barely farther.
DEFAULT_RECALL = 0.95
# Up to this many rows, an exact search costs little more than an approximate one.
EXACT_SEARCH_ROWS = 10_000

# Below this many nanoseconds for all pairs, forming cells saves nothing.
WORTH_CELLS = 4e7
# With fewer cells, the first visits alone measure most of the rows.
FEWEST_CELLS = 5
# Python's overhead for one row's visits, under a metric that the kernel cannot score.
VISIT_NANOSECONDS = 30_000

# Shortlists on bytes are tried at these multiples of k.
SURPLUSES = (1.0, 1.5, 2.5, 4.0)
# A length is enough if at most 10% of 128 sampled rows need a longer list.
CHECKED_ROWS, MOST_FAILED = 128, 0.1

# Tuning first aims at 0.8 of the misses that the recall permits, and tightens by that
# factor after each failure. It gives up once the sample would show under 3 misses.
TIGHTENING, FEWEST_MISSES = 0.8, 3

# A row then visits little more than its first cells.
LEAST_REACH = 0.01

# A rare group of another shape may need a longer reach than the sample shows. So the
# longest of these is taken that adds at most 10% to the cost.
SAFER_REACHES, SAFETY_COST = (1.0, 0.8, 0.6, 0.4, 0.3, 0.2), 1.1
# A row's visits are capped at this multiple of the sample's 90th percentile.
SPARE_VISITS = 2

# A pass over neighbours' neighbours divides the misses by about this.
PASS_GAIN = 3.3
# The passes cost a row about this much for each neighbour that is wanted.
PASS_NANOSECONDS = 150

Cells = TypeVar("Cells", bound=CellIndex)


def tuned_index(space: Space, k: int, recall: float, rng: np.random.Generator) -> Index:
    """An index for the k nearest others of each row. No two rows may be equal."""
    m, exact = len(space), Index(space=space)
    small = m * space.cost < WORTH_CELLS or cell_count(m, k) < FEWEST_CELLS
    if small or suits_tree(space) or not space.has_formula:
        return exact
    recall = 1.0 if m <= EXACT_SEARCH_ROWS else recall
    if recall == 1 and space.is_sparse:
        return exact
    if (points := points_of(space)) is not None and k < LONGEST_LIST * 0.9:
        return _tuned_on_points(points, k, recall, rng)
    if recall == 1 or suits_postings(space):
        return exact

    def pays(index: Index) -> bool:
        # The exact search measures each pair only once.
        return VISIT_NANOSECONDS + 2 * index.cost < space.cost / 2

    cells = metric_cells(space, k, rng).tuned(Sample(exact, k, recall, rng))
    tuner = _Tuner(cells)
    tuned = tuner.sufficient() if pays(tuner.missing(1 - recall)) else None
    return tuned if tuned and pays(tuned) else exact


def _tuned_on_points(
    points: Points, k: int, recall: float, rng: np.random.Generator
) -> Index:
    exact, reach = Index(space=points.space), None if recall == 1 else LEAST_REACH
    cells = _on_bytes(points, k, reach, rng)
    if cells is None:
        if points.space.is_sparse:
            return exact
        cells = norm_cells(points, k, None, rng).tuned(reach=reach)
    if recall == 1:
        return cells
    if not points.space.is_sparse:
        longer = min(GROWTH * cells.surplus, LONGEST_LIST / 2 / (k + 1))
        exact = cells.tuned(reach=None, surplus=max(1.0, longer))
    sample = Sample(exact, k, recall, rng)
    tuner = _Tuner(cells.tuned(sample))
    if (tuned := tuner.sufficient()) is None:
        return exact
    start = tuner.missing(PASS_GAIN * TIGHTENING * (1 - recall))
    if tuned.cost - start.cost > PASS_NANOSECONDS * (k + 1):
        return tuned.tuned(first_reach=start.reach)
    return tuned


def _on_bytes(
    points: Points, k: int, reach: float | None, rng: np.random.Generator
) -> NormCells | None:
    """With shortlists as long as bytes need, unless they blur the rows too much."""
    if (grid := points.grid(rng)) is None:
        return None
    cells = norm_cells(points, k, grid, rng)
    if not points.are_rounded:
        return cells.tuned(reach=reach)
    own = rng.choice(len(points.space), CHECKED_ROWS, replace=False)
    for surplus in SURPLUSES:
        cells = cells.tuned(reach=reach, surplus=surplus)
        fits = surplus * k < LONGEST_LIST * 0.9
        if fits and cells.passes_check(own, k + 1).mean() >= 1 - MOST_FAILED:
            return cells
    return None


class _Tuner(Generic[Cells]):
    """Sets the reach of cells that have a sample."""

    def __init__(self, cells: Cells) -> None:
        assert cells.sample is not None
        self.cells, self.sample = cells, cells.sample
        sample, self._sizes = self.sample, np.bincount(cells.cell_of)
        halves = np.array_split(sample.rows[sample.tuning], 2)
        parts = each(lambda own: cells.reaches(own, sample.k + 1), halves)
        self._reaches = np.concatenate(parts)
        true_cells = cells.cell_of[sample.true_indices[sample.tuning]]
        self._needed = np.take_along_axis(self._reaches, true_cells, axis=1)

    def sufficient(self) -> Cells | None:
        """Allow fewer and fewer misses, until the recall is clearly reached."""
        sample = self.sample
        misses = TIGHTENING * (1 - sample.wanted)
        while misses * self._needed.size > FEWEST_MISSES:
            cells = self.missing(misses)
            distances = sample.search(cells, sample.testing)[0]
            if sample.suffices(sample.recalls(distances, sample.testing)):
                return cells
            misses *= TIGHTENING
        return None

    def missing(self, share: float) -> Cells:
        """With the reach that leaves this share of true neighbours unvisited."""
        reach = np.quantile(self._needed, np.clip(1 - share, 0, 1), method="higher")
        reach = float(np.clip(reach, LEAST_REACH, ANY_REACH))
        enough = self._reaching(reach)
        safer = (self._reaching(wider) for wider in SAFER_REACHES if wider > reach)
        return next((c for c in safer if c.cost <= SAFETY_COST * enough.cost), enough)

    def _reaching(self, reach: float) -> Cells:
        visits = self._reaches <= reach
        most = SPARE_VISITS * np.quantile(visits.sum(axis=1), 0.9)
        return self.cells.tuned(
            reach=reach,
            most_visits=LIST_STEP * math.ceil(most / LIST_STEP),
            visited=float(np.mean(visits @ self._sizes) / self._sizes.sum()),
        )
