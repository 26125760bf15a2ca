"""Finding the rows that are copies of one another: exactly, or up to rounding.

Copies would fill each other's lists of neighbours, so a graph has one vertex for all
of them. A new row that copies a training row gets that row's place.
"""

import functools
import math
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Floats, Ints
from lowdim._data.spaces.keys import (
    first_of_each,
    has_repeats,
    number_keys,
    row_keys,
    sample_by_key,
)
from lowdim._data.spaces.precomputed import MatrixSpace
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.vector_space import VectorSpace
from lowdim._data.sparse import by_entry, reduce_rows, stored
from lowdim._graph.ties import nearest_known

# The cells of copies differ by less than this share: a few roundings of a float32.
COPY_TOLERANCE = 1e-6

# Groups of under 5 near-duplicates need a tolerance 10 times tighter. They are too few
# to crowd out a row's neighbours, and may be a real cluster.
CROWD, STRICTER = 5, 10

# Rows that differ by less than this share are equal but for float64's rounding.
EQUAL_IN_DOUBLE = 1e-13

# Near copies are sought by hashing: rows are projected on 3 random directions, and
# binned on a grid whose boxes are 16 tolerances wide. A group that one grid cuts in two
# is caught by the next, which is shifted by another of these shares of a box.
N_PROJECTIONS, BOX_WIDTH = 3, 16
BOX_SHIFTS = (0.21, 0.54, 0.87)

# A neighbour is checked for being a copy only if it is this many times nearer than the
# last in the list, and than the unit of the space.
COPY_CONTRAST = 100

AnySpace = TypeVar("AnySpace", bound=Space)


def distinct(space: AnySpace, *, exactly: bool = False) -> tuple[AnySpace, Ints]:
    """The space with one row for all its copies, and where in it each row is.

    A copy looks the same to the metric, up to rounding, or else is `exactly` equal.
    """
    space, position = _merged(space, space.twins())
    if exactly or not (space.hashed and space.keeps_distances):
        return space, position
    if not isinstance(space, VectorSpace | MatrixSpace):
        return space, position
    merged, within = _merged(space, _near_copies(space))
    return merged, within[position]


def _merged(space: AnySpace, leaders: Ints) -> tuple[AnySpace, Ints]:
    """Only the `leaders` of the groups, in the order of each group's first row."""
    if np.array_equal(leaders, own := np.arange(len(space))):
        return space, own
    firsts, position = np.unique(first_of_each(leaders), return_inverse=True)
    return space.subset(leaders[firsts]), position


class Tolerance(NamedTuple):
    """How far a point may lie from its copy.

    It must be within `length`, which is small beside the distances between rows. Each
    coordinate must also agree up to its own rounding or that of a `usual` coordinate,
    so that a column in huge units does not hide the others.
    """

    length: float
    usual: float

    @classmethod
    def of(cls, space: VectorSpace | MatrixSpace) -> "Tolerance":
        if isinstance(space, VectorSpace) and space.formula.counts_cells:
            return cls(0, 0)  # Codes that differ at all are different.
        sample = space.as_compared(space.own_rows(sample_by_key(space.keys)))
        n, sizes = sample.shape[0], _lengths(sample)
        partners = [np.roll(np.arange(n), step) for step in range(1, 5)]
        apart = np.array([_lengths(sample - sample[order]) for order in partners])
        apart = apart[apart > EQUAL_IN_DOUBLE * sizes]
        cells = np.abs(sample.data) if issparse(sample) else np.abs(sample).max(axis=0)
        if not (apart.size and cells.any()):
            return cls(EQUAL_IN_DOUBLE * float(sizes.max()), 0)
        # Among a few tight clusters, the lower quartile is still a distance within one.
        length = COPY_TOLERANCE * float(np.quantile(apart, 0.25, method="lower"))
        return cls(length, float(np.quantile(cells[cells > 0], 0.5, method="lower")))

    def admits(self, points: Any, others: Any) -> Bools:
        """Whether each point is a copy of the other in its row."""
        apart, sizes = abs(points - others), abs(points)
        excess = apart - COPY_TOLERANCE * sizes
        floors = np.minimum(reduce_rows(np.maximum, sizes, stored(sizes)), self.usual)
        beyond = stored(excess) > COPY_TOLERANCE * by_entry(excess, floors)
        agree = reduce_rows(np.add, excess, beyond) == 0
        return agree & (_lengths(apart) <= self.length)


def _near_copies(space: VectorSpace | MatrixSpace) -> Ints:
    """For each row, the one that stands for its copies: that with the lowest key."""

    def points(rows: Ints) -> Any:
        return space.as_compared(space.own_rows(rows))

    own, tolerance = np.arange(len(space)), Tolerance.of(space)
    entries = stored(points(own[:1])).size

    def are_copies(a: Ints, b: Ints, within: Tolerance) -> Bools:
        blocks = spans(len(a), 20 * entries + 20)
        found = each(lambda at: within.admits(points(a[at]), points(b[at])), blocks)
        return np.concatenate([np.empty(0, bool), *found])

    # A projection keeps about 1/√d of a length.
    width = BOX_WIDTH * tolerance.length / math.sqrt(entries or 1)
    blocks = spans(len(own), 4 * entries + 50)
    projected = np.vstack(each(lambda some: _projected(points(own[some])), blocks))
    projected /= width or 1

    leader = own.copy()
    for shift in BOX_SHIFTS:
        left = np.flatnonzero(leader == own)
        corners = np.floor(projected[left] + shift) if width else projected[left]
        if has_repeats(boxes := row_keys(corners)):
            order = np.argsort(space.keys[left], stable=True)
            left, firsts = left[order], left[order][first_of_each(boxes[order])]
            others, firsts = left[firsts != left], firsts[firsts != left]
            copies = are_copies(others, firsts, tolerance)
            leader[others[copies]] = firsts[copies]
            leader = leader[leader]
    few = np.flatnonzero((np.bincount(leader)[leader] < CROWD) & (leader != own))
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


class Originals:
    """Recognises the new rows that are copies of a space's rows."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def of(self, rows: Any, distances: Floats, nearest: Ints) -> Ints:
        """Which of its nearest each row copies, or else −1."""
        space = self.space
        if not (space.hashed and isinstance(space, VectorSpace | MatrixSpace)):
            return np.where(distances[:, 0] > 0, -1, nearest[:, 0])
        originals = self._among(rows, distances, nearest)
        # Given distances may put more rows at 0 than a list holds.
        crowded = np.flatnonzero((distances[:, -1] == 0) & (originals < 0))
        if space.takes_edges and len(crowded):
            everything = nearest_known(space, rows[crowded], len(space))
            originals[crowded] = self._among(rows[crowded], *everything)
        return originals

    def _among(self, rows: Any, distances: Floats, nearest: Ints) -> Ints:
        originals = np.full(len(nearest), -1)
        suspects = distances <= np.minimum(distances[:, -1:], 1) / COPY_CONTRAST
        suspects[:, 0] = distances[:, 0] <= 1 / COPY_CONTRAST
        for rank in np.flatnonzero(suspects.any(axis=0)):
            if len(some := np.flatnonzero(suspects[:, rank] & (originals < 0))):
                others = nearest[some, rank]
                same = self._are_copies(rows[some], others, distances[some, rank])
                originals[some[same]] = others[same]
        return originals

    def _are_copies(self, rows: Any, others: Ints, distances: Floats) -> Bools:
        space = self.space
        if isinstance(space, VectorSpace):
            points = space.as_compared(rows), space.as_compared(space.own_rows(others))
            return self._tolerance.admits(*points)
        assert isinstance(space, MatrixSpace)
        if issparse(rows) or (known := space.own_fingerprints()) is None:
            return distances == 0
        own = space.fingerprints_of(rows)
        # By the triangle inequality, a copy's distances differ by at most its own.
        agree = np.abs(own - known[others]) <= 2 * COPY_TOLERANCE * own
        return agree & (distances <= COPY_TOLERANCE * own)

    @functools.cached_property
    def _tolerance(self) -> Tolerance:
        assert isinstance(self.space, VectorSpace)
        return Tolerance.of(self.space)
