"""Finding the rows that are copies of one another: exactly, or up to rounding."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Floats, Ints
from lowdim._data.spaces.ties import Keys, number_keys, row_keys
from lowdim._data.sparse import by_entry, reduce_rows, stored

# The cells of copies differ by less than this share: a few roundings of a float32.
ROUNDING = 1e-6

# Fewer rows than this crowd out no neighbours. They are merged only if they are nearer
# by this factor, since tight clusters may be real.
CROWD, STRICTER = 5, 10

# A difference under this share says nothing of how far apart the rows usually are.
DOUBLE_ROUNDING = 1e-13

# Each row of a sample is measured against so many others.
N_PARTNERS = 4

# Near copies are sought in the boxes of a grid over this many projections. With fewer,
# a million rows that are no copies would share boxes.
N_PROJECTIONS = 3
# A box is this many tolerances wide. One that cuts through a group of copies is
# unlikely to do so again once it is shifted by the next of these shares of its width.
BOX_WIDTH = 16
BOX_SHIFTS = (0.21, 0.54, 0.87)


def first_equal(rows: Any, keys: Keys | None = None) -> Ints:
    """For each row, dense or sparse, the first that equals it. NaN equals NaN."""
    first = np.arange(rows.shape[0])
    keys = row_keys(rows) if keys is None else keys
    unsettled = first.copy() if _has_repeats(keys) else first[:0]
    while len(unsettled):  # Only unequal rows that share a key need a second round.
        leaders = unsettled[first_of_each(keys[unsettled])]
        others, leaders = unsettled[leaders != unsettled], leaders[leaders != unsettled]
        equal = _in_blocks(lambda a, b: _equal(rows[a], rows[b]), others, leaders, rows)
        first[others[equal]], unsettled = leaders[equal], others[~equal]
    return first


def first_of_each(labels: Any) -> Ints:
    """For each label, the position at which it first occurs."""
    _, first, groups = np.unique(labels, return_index=True, return_inverse=True)
    return first[groups]


class Tolerance(NamedTuple):
    """How far a point may lie from its copy.

    It must be within `length`, which is small beside the distances between rows. Each
    coordinate must also agree up to its own rounding or that of a `usual` coordinate,
    so that a column in huge units does not hide the others.
    """

    length: float
    usual: float

    @classmethod
    def among(cls, sample: Any) -> "Tolerance":
        """From the points of a few rows, in random order."""
        n, sizes = sample.shape[0], _lengths(sample)
        turned = [np.roll(np.arange(n), step) for step in range(1, 1 + N_PARTNERS)]
        apart = np.array([_lengths(sample - sample[order]) for order in turned])
        apart = apart[apart > DOUBLE_ROUNDING * sizes]
        cells = np.abs(sample.data) if issparse(sample) else np.abs(sample).max(axis=0)
        if not (apart.size and cells.any()):
            return cls(DOUBLE_ROUNDING * float(sizes.max()), 0)
        # By the lower quartile, two or three tight clusters keep their rows apart.
        length = ROUNDING * float(np.quantile(apart, 0.25, method="lower"))
        return cls(length, float(np.quantile(cells[cells > 0], 0.5, method="lower")))

    def admits(self, points: Any, others: Any) -> Bools:
        """Whether each point is a copy of the other in its row."""
        apart, sizes = abs(points - others), abs(points)
        excess = apart - ROUNDING * sizes
        floors = np.minimum(reduce_rows(np.maximum, sizes, stored(sizes)), self.usual)
        beyond = stored(excess) > ROUNDING * by_entry(excess, floors)
        agree = reduce_rows(np.add, excess, beyond) == 0
        return agree & (_lengths(apart) <= self.length)


def first_copy(
    points_of: Callable[[Ints], Any], keys: Keys, tolerance: Tolerance
) -> Ints:
    """For each row, the one that stands for its copies: that with the lowest key.

    `points_of` gives the points of some rows, as the metric sees them.
    """
    leader, example = np.arange(len(keys)), points_of(np.arange(1))
    # A projection keeps about 1/√d of a length.
    width = BOX_WIDTH * tolerance.length / math.sqrt(stored(example).size or 1)
    blocks = [leader[some] for some in spans(len(keys), 4 * stored(example).size + 50)]
    projected = np.vstack(each(lambda some: _projected(points_of(some)), blocks))
    projected /= width or 1

    def are_copies(a: Ints, b: Ints, within: Tolerance) -> Bools:
        return _in_blocks(
            lambda a, b: within.admits(points_of(a), points_of(b)), a, b, example
        )

    for shift in BOX_SHIFTS:
        left = np.flatnonzero(leader == np.arange(len(keys)))
        boxes = row_keys(
            np.floor(projected[left] + shift) if width else projected[left]
        )
        if _has_repeats(boxes):
            order = np.argsort(keys[left], stable=True)
            left, firsts = left[order], left[order][first_of_each(boxes[order])]
            others, firsts = left[firsts != left], firsts[firsts != left]
            copies = are_copies(others, firsts, tolerance)
            leader[others[copies]] = firsts[copies]
            leader = leader[leader]
    few = np.flatnonzero(np.bincount(leader)[leader] < CROWD)
    few = few[leader[few] != few]
    strict = tolerance._replace(length=tolerance.length / STRICTER)
    apart = few[~are_copies(few, leader[few], strict)]
    leader[apart] = apart
    return leader


def _projected(points: Any) -> Floats:
    """On fixed random directions of length about 1."""
    if not issparse(points):
        d = points.shape[1]
        return points @ (_directions(np.arange(d)) / math.sqrt(d))
    used, columns = np.unique(points.indices, return_inverse=True)
    narrow = csr_array(
        (points.data, columns, points.indptr), (points.shape[0], len(used))
    )
    return narrow @ _directions(used)


def _directions(columns: Ints) -> Floats:
    """For each column, numbers from −1 to 1 that depend on its position alone."""
    parts = number_keys(columns).view(np.int16).reshape(-1, 4)
    return parts[:, :N_PROJECTIONS] / np.iinfo(np.int16).max


def _lengths(points: Any) -> Floats:
    return np.sqrt(reduce_rows(np.add, points, np.square(stored(points))))


def _equal(a: Any, b: Any) -> Bools:
    if issparse(a):
        return np.diff((a != b).indptr) == 0
    return ((a == b) | (np.isnan(a) & np.isnan(b))).all(axis=1)


def _has_repeats(keys: Keys) -> bool:
    ordered = np.sort(keys)
    return bool((ordered[1:] == ordered[:-1]).any())


def _in_blocks(
    test: Callable[[Ints, Ints], Bools], a: Ints, b: Ints, like: Any
) -> Bools:
    """Test pairs of rows that have about as many entries as those of `like`."""
    blocks = spans(len(a), 20 * stored(like).size / like.shape[0] + 20)
    return np.concatenate(
        [np.empty(0, bool), *each(lambda s: test(a[s], b[s]), blocks)]
    )
