"""The centres of a search's cells, and the distances to those that can matter.

A block of rows that lie together is measured only against the centres around it. The
triangle inequality shows that the others are too far. So data that falls into clusters
can afford more, and smaller, cells.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics import norms
from lowdim._core.numerics.lists import order_by_label
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import SAMPLE_ROWS
from lowdim._data.spaces.space import LEAST_BLOCK
from lowdim._data.table import Table
from lowdim._graph.search.cells import BLOCK_ROWS, FIRST_VISITS, cell_count
from lowdim._kernels.distances import pairwise

# Cells only need to be compact, so k-means takes a few steps on a small sample.
LLOYD_STEPS, ROWS_A_CENTRE = 3, 24
# A centre with fewer of the sample's rows is not worth a visit.
FEWEST_ROWS_A_CENTRE = 4

# With fewer centres or rows than this, measuring all is as quick as ruling some out.
MANY_CENTRES, FEWEST_ROWS = 800, 24
# Cells of fewer rows than this and two lists cost more in visits than they save.
SMALLEST_CELL = 224

# A block is measured against the centres within so many of its radii. Rows seldom visit
# a cell beyond the first, which must be 2 or more, or lie in one beyond the second.
VISITED_RADII, NEAREST_RADII = 2.0, 1.5
# A row visits few cells beyond this many times the distance to its second centre.
VISITED_SPACINGS = 3

# This many times the root of the centres' number sort the rows, so that even a small
# cluster has one of its own.
SORTING_CENTRES = 4

# Room for the rounding of three float32 distances.
ROUNDING = 1e-4


class Around(NamedTuple):
    """From each row to the centres of some `cells`. The others pass its bound."""

    distances: Floats
    cells: Ints
    bounds: Floats


class Centres:
    def __init__(self, points: Floats, metric: int) -> None:
        self.points, self.metric, self._panels = points, metric, norms.pack(points)

    def __len__(self) -> int:
        return len(self.points)

    def to_all(self, rows: Floats) -> Floats:
        out = np.empty((len(rows), len(self)), rows.dtype)
        pairwise.fill(rows, self._panels, self.metric, out, len(self))
        return out

    def around(self, rows: Floats, radii: float = VISITED_RADII) -> Around:
        """At 2 `radii` or more, they include the nearest two of each row."""
        if len(self) >= MANY_CENTRES and len(rows) >= FEWEST_ROWS:
            middle = rows.mean(axis=0, keepdims=True)
            onward = self.to_all(middle)[0]
            inward = norms.between(middle, rows, self.metric)[0] * (1 + ROUNDING)
            second = np.partition(onward, FIRST_VISITS - 1)[FIRST_VISITS - 1]
            limit = radii * inward.max() + second * (1 + ROUNDING)
            if (
                FIRST_VISITS
                <= len(cells := np.flatnonzero(onward <= limit))
                < len(self) / 2
            ):
                beyond = onward.min(where=onward > limit, initial=np.inf) * (
                    1 - ROUNDING
                )
                distances = norms.between(rows, self.points[cells], self.metric)
                return Around(distances, cells, beyond - inward)
        return Around(
            self.to_all(rows), np.arange(len(self)), np.full(len(rows), np.inf)
        )

    def nearest_to(self, rows: Floats, stage: str = "") -> Ints:
        if len(self) < MANY_CENTRES:
            return Table(rows).map(
                lambda some: self.to_all(some).argmin(axis=1),
                cost=len(self) + self.points.size / 40,
                least=LEAST_BLOCK,
                stage=stage,
            )
        # A few of the centres sort the rows into blocks that lie together.
        step = (
            len(self) // min(SORTING_CENTRES * math.isqrt(len(self)), MANY_CENTRES - 1)
            + 1
        )
        order = order_by_label(
            Centres(self.points[::step].copy(), self.metric).nearest_to(rows)
        )
        labels = np.empty(len(rows), np.intp)

        def assign(some: slice) -> None:
            block = rows[order[some]]
            distances, cells, bounds = self.around(block, NEAREST_RADII)
            at = distances.argmin(axis=1)
            found, unsure = cells[at], distances[np.arange(len(at)), at] >= bounds
            found[unsure] = self.to_all(block[unsure]).argmin(axis=1)
            labels[order[some]] = found

        each(assign, spans(len(rows), np.inf, BLOCK_ROWS), stage)
        return labels

    def in_locality_order(self) -> "Centres":
        """Each is followed by the nearest that is left, so near cells share blocks."""
        order, passed = [0], np.zeros(len(self), self.points.dtype)
        for _ in range(len(self) - 1):
            passed[last := order[-1]] = np.inf
            order.append(
                int((self.to_all(self.points[last : last + 1])[0] + passed).argmin())
            )
        return Centres(self.points[order], self.metric)


def fit_centres(rows: Floats, k: int, metric: int, rng: np.random.Generator) -> Centres:
    """By k-means, whose cells are rounder than those around random rows."""
    shuffled, count = rng.permutation(len(rows)), cell_count(len(rows), k)
    if count >= MANY_CENTRES:
        share = _share_in_reach(
            Centres(rows[shuffled[:count]], metric), rows[shuffled[-SAMPLE_ROWS:]]
        )
        most = len(rows) // (SMALLEST_CELL + 2 * k)
        count = max(count, min(round(count / math.sqrt(share)), most))
    sample = rows[shuffled[: ROWS_A_CENTRE * count]]
    centres = Centres(sample[:count], metric)
    if count >= MANY_CENTRES:
        centres = centres.in_locality_order()
    for _ in range(LLOYD_STEPS):
        centres = Centres(_cell_means(sample, centres.nearest_to(sample)), metric)
    return centres


def _share_in_reach(centres: Centres, rows: Floats) -> float:
    """About the share of the centres that cannot be ruled out for a row."""
    distances = centres.to_all(rows)
    second = np.sort(distances)[:, FIRST_VISITS - 1, None]
    return float(np.mean(distances <= VISITED_SPACINGS * second))


def _cell_means(sample: Floats, labels: Ints) -> Floats:
    """The means of the cells, less those too small to be worth a visit."""
    sizes = np.bincount(labels)
    shares = (1 / sizes[labels]).astype(sample.dtype)
    means = csr_array((shares, (labels, np.arange(len(labels))))) @ sample
    return means[sizes >= min(FEWEST_ROWS_A_CENTRE, sizes.max())]
