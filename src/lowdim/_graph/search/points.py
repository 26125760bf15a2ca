"""The rows of a space as points that the shortlist kernel can score."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from lowdim._core.types import Bools, Floats, Ints
from lowdim._data.spaces.direct import Hamming, Presence
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.sparse_space import SparseSpace
from lowdim._data.spaces.vector_space import (
    IN_RANGE,
    DirectSpace,
    NormSpace,
    VectorSpace,
)
from lowdim._data.sparse import dense
from lowdim._data.table import Table
from lowdim._kernels.distances import pairwise
from lowdim._kernels.search import shortlists

# For each norm of `pairwise`, the kind of score that ranks rows in the same order.
KIND_OF = {
    pairwise.EUCLIDEAN: pairwise.SQUARES,
    pairwise.SQUARES: pairwise.SQUARES,
    pairwise.MANHATTAN: pairwise.MANHATTAN,
    pairwise.CHEBYSHEV: pairwise.CHEBYSHEV,
}

# The products of more bytes could overflow a 32-bit sum.
MOST_BYTES = 2**15

# Sparse rows that store this share of their cells are quicker as bytes, which then take
# at most four times their memory.
FILLED = 1 / 32

# A grid is fitted to a sample of 2,000 rows. It clips the outliers: those over twice as
# far from the median as the 99th percentile.
GRID_ROWS, INLYING = 2000, 0.99


class Grid(NamedTuple):
    """Stores a point as bytes: its offsets from `origin`, in steps of 1 / `zoom`."""

    origin: Floats
    zoom: float

    @classmethod
    def spanning(cls, points: Floats) -> "Grid | None":
        """The finest that holds all but the outliers, if the points allow one."""
        if points.shape[1] > MOST_BYTES:
            return None
        sizes = np.abs(points - np.median(points[:31], axis=0)).max(axis=1)
        points = points[sizes <= 2 * np.quantile(sizes, INLYING, method="lower")]
        low, high = points.min(axis=0), points.max(axis=0)
        with np.errstate(divide="ignore", over="ignore"):
            zoom = 254 / (high - low).max()
        return cls((low + high) / 2, float(zoom)) if np.isfinite(zoom) else None

    @property
    def worst_error(self) -> float:
        """The most steps that rounding adds to a distance: one in each column."""
        return math.sqrt(len(self.origin))

    def encode(self, points: Floats) -> Floats:
        """The kernel's words: four bytes in each, and then their squared length."""
        origin, n_words = self.origin.astype(points.dtype), -(-points.shape[1] // 4) + 1

        def encode(some: Floats) -> Floats:
            codes = np.zeros((some.shape[0], 4 * n_words), np.int8)
            shortlists.encode(dense(some), origin, self.zoom, codes)
            return codes.view(np.float32)

        return Table(points).map(encode, cost=2 * len(origin))


def points_of(space: Space) -> "Points | None":
    """None if the kernel has no score that ranks rows as the space's metric does."""
    if (normed := space.normed) is not None:
        return NormPoints(normed) if normed.norm.norm in KIND_OF else None
    if isinstance(space, SparseSpace) and space.is_euclidean:
        m, d = space.shape
        return SparsePoints(space) if space.rows.nnz >= FILLED * m * d else None
    if not isinstance(space, DirectSpace) or space.shape[1] > MOST_BYTES:
        return None
    formula = space.formula
    if isinstance(formula, Presence) and formula.ranks_as_dice:
        return Bits(space)
    if isinstance(formula, Hamming):
        is_binary = Table(space.rows).map(_is_binary, cost=space.shape[1])
        return Bits(space) if is_binary.all() else None
    return None


class Points:
    """`kind` is the kernel's score for points, and `byte_kind` that for their bytes."""

    space: VectorSpace
    kind: int
    byte_kind: int
    # Whether bytes hold the points only roughly.
    are_rounded: bool

    @functools.cached_property
    def own(self) -> Floats:
        rows = self.space.rows
        return Table(rows).map(self.lift, cost=12 * rows.shape[1])

    def lift(self, rows: Floats) -> Floats:
        raise NotImplementedError

    def grid(self, rng: np.random.Generator) -> Grid | None:
        """One for the space's own points, if they can be scored as bytes."""
        m, d = self.own.shape
        if self.kind != pairwise.SQUARES or d > MOST_BYTES:
            return None
        sample = self.own[rng.choice(m, min(m, GRID_ROWS), replace=False)]
        return Grid.spanning(dense(sample))

    def measure(self, points: Floats, at: Ints, chosen: Ints) -> Floats:
        """From points[at] to their chosen own points, before being `finished`."""
        raise NotImplementedError

    def finished(self, lengths: Floats) -> Floats:
        """As float64 multiples of the space's unit."""
        return lengths

    def _scores(self, points: Floats, at: Ints, chosen: Ints) -> Floats:
        scores = np.empty(chosen.shape, points.dtype)
        shortlists.measure(
            points, at.astype(np.int32), self.kind, self.own, chosen, scores
        )
        return scores


class NormPoints(Points):
    """Under a norm. `measure` gives the length between two points in that norm."""

    space: NormSpace
    are_rounded = True

    def __init__(self, space: NormSpace) -> None:
        self.space, self.kind = space, KIND_OF[space.norm.norm]
        self.byte_kind = shortlists.BYTES
        fits_float32 = IN_RANGE[0] < space.scale < IN_RANGE[1]
        self._dtype = space.rows.dtype if fits_float32 else np.dtype(np.float64)
        # The rows then serve as they are, which saves a copy of them all.
        is_plain = space.norm.is_plain and space.whitening is None
        self._are_rows = is_plain and fits_float32
        if self._are_rows:
            self.own = space.rows

    def lift(self, rows: Floats) -> Floats:
        with np.errstate(over="ignore"):
            if not self._are_rows:
                rows = self.space.coordinates(rows, np.float64)
            return np.ascontiguousarray(rows, self._dtype)

    def measure(self, points: Floats, at: Ints, chosen: Ints) -> Floats:
        scores = self._scores(points, at, chosen)
        return np.sqrt(scores) if self.kind == pairwise.SQUARES else scores

    def finished(self, lengths: Floats) -> Floats:
        space, distances = self.space, lengths.astype(np.float64)
        if self._are_rows:
            distances /= space.scale
        if space.norm.norm == pairwise.SQUARES:
            distances *= distances
        space.norm.finish(distances, space.scale)
        return distances


class SparsePoints(Points):
    """The chart of sparse rows, which is dense only as bytes."""

    space: SparseSpace
    kind = pairwise.SQUARES
    are_rounded = True

    def __init__(self, space: SparseSpace) -> None:
        self.space, self.byte_kind = space, shortlists.BYTES
        self.own = space.own_chart()

    def lift(self, rows: Any) -> Any:
        return self.space.chart(rows)

    def measure(self, points: Any, at: Ints, chosen: Ints) -> Floats:
        return np.sqrt(self.space.squares_to_chosen(points[at], chosen))

    def finished(self, lengths: Floats) -> Floats:
        return lengths**self.space.formula.degree


class Bits(Points):
    """Under a metric that counts the columns in which rows of 0 and 1 differ."""

    space: DirectSpace
    kind = pairwise.SQUARES
    are_rounded = False

    def __init__(self, space: DirectSpace) -> None:
        self.space = space
        is_hamming = isinstance(space.formula, Hamming)
        self.byte_kind = shortlists.BYTES if is_hamming else shortlists.DICE

    def lift(self, rows: Floats) -> Floats:
        if self.byte_kind == shortlists.DICE:
            return (rows != 0).astype(np.float32)
        # Infinity leaves a new row with other codes to the exact search.
        points = (rows == 1).astype(np.float32)
        points[~_is_binary(rows)] = np.inf
        return points

    def grid(self, rng: np.random.Generator) -> Grid:
        """With steps between 0 and 1 for the centres of cells, which are means."""
        return Grid(np.zeros(self.space.shape[1], np.float32), 64.0)

    def measure(self, points: Floats, at: Ints, chosen: Ints) -> Floats:
        formula = self.space.formula
        apart = self._scores(points, at, chosen).astype(float)
        if isinstance(formula, Presence):
            own = self._counts[at] if points is self.own else points[at].sum(axis=1)
            counts = own[:, None], self._counts[chosen]
            return formula.of_sums(apart, *counts, points.shape[1]) / self.space.unit
        return apart / points.shape[1] / self.space.unit

    @functools.cached_property
    def _counts(self) -> Floats:
        return self.own.sum(axis=1).astype(float)


def _is_binary(rows: Floats) -> Bools:
    return ((rows == 0) | (rows == 1)).all(axis=1)
