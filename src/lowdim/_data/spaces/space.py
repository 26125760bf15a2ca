"""Reference rows under a fitted metric: all that a method knows of its data."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.records import Record, record
from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Data, Floats, Ints, Precision
from lowdim._data.spaces import ties
from lowdim._data.spaces.copies import Tolerance, first_copy, first_of_each
from lowdim._data.spaces.copies import first_equal as first_equal
from lowdim._data.spaces.ties import Keys
from lowdim._data.table import Table
from lowdim._kernels.distances import pairwise

if TYPE_CHECKING:
    from lowdim._data.spaces.vector_space import NormSpace

# A whole number of the pairwise kernel's tiles and panels, in either precision.
LEAST_BLOCK = 96

# So many rows show which distances are usual, to within a few percent of all pairs.
SAMPLE_ROWS = 64

# A copy is at least this many times nearer than the space is wide, under any metric.
COPY_CONTRAST = 100

# A descent of up to so many rows is quick in float64 too. It needs float64 where the
# longest distance is this many times the shortest twentieth.
FEW_ROWS, FLOAT32_SPAN = 200, 1e4


@record()
class Space(Record):
    """m reference rows, and the distances to them from each other and from new rows.

    Every distance is a multiple of `unit`, which makes them of order 1 whatever the
    data's own units are. A missing one is −1. Methods that take `rows` work on one
    block of a Table, on the calling thread.

    Ties are broken as ties.py describes. A model that was saved without `hashed` gives
    them to the lower number, and takes any row at distance 0 for a copy.
    """

    unit: float
    hashed: bool = True

    @property
    def shape(self) -> tuple[int, int]:
        """m, and the number of columns that a new row has."""
        raise NotImplementedError

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds from one row to all the reference rows."""
        raise NotImplementedError

    @property
    def least_block(self) -> int:
        return LEAST_BLOCK

    @property
    def is_sparse(self) -> bool:
        """Whether `vectors`, `own_rows` and the chart are CSR arrays."""
        return False

    @property
    def vectors(self) -> Floats | None:
        """The reference rows, unless only their distances are known."""
        return None

    @property
    def anchors(self) -> Floats | None:
        """The rows between which an inverse may interpolate, if there are such."""
        return self.vectors

    @property
    def normed(self) -> "NormSpace | None":
        """This space, if its rows have coordinates that a kernel's norm measures."""
        return None

    @property
    def has_formula(self) -> bool:
        """Whether a distance comes from its two rows alone, the same in both ways."""
        return False

    @property
    def skips_missing(self) -> bool:
        """Whether a row may lack values, and is then measured on the others."""
        return False

    @property
    def takes_edges(self) -> bool:
        """Whether a new row is its distances, so that a sparse one lists its edges."""
        return False

    @property
    def keeps_distances(self) -> bool:
        """Whether the reference rows can be measured against each other."""
        return True

    def __len__(self) -> int:
        return self.shape[0]

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        """Check new rows by the same rules as the reference rows."""
        raise NotImplementedError

    def read_edges(self, X: Data) -> Table:
        """New rows as a sparse matrix of edges, if the space `takes_edges`."""
        raise NotImplementedError

    def over(self, rows: Floats) -> Self:
        """The same fitted metric, over other vectors, such as prototypes."""
        raise NotImplementedError

    def unmeasured(self, rows: Any) -> Floats:
        """How far new rows lie from the others in ways that the metric leaves out."""
        return np.zeros(rows.shape[0])

    def known_shares(self, rows: Any) -> Floats:
        """The share of the columns' weight for which each row has a value."""
        return np.ones(rows.shape[0])

    def filled(self) -> Self:
        """With each missing value set to its column's mean, or commonest level."""
        return self

    def subset(self, indices: Ints) -> Self:
        """The same metric, with only these reference rows, in this order."""
        raise NotImplementedError

    def detached(self) -> Self:
        """What a result may keep: enough for new rows, and nothing N×N."""
        return self

    def straight(self) -> "Space":
        """The reference rows under the metric that links them, if there is a graph."""
        return self

    def vertices(self) -> "Space":
        """All the rows that a graph links, under the metric that links them."""
        return self

    def search_index(self) -> Any:
        """An index of the `vertices`, if they are so many that the space keeps one."""
        return None

    def own_rows(self, indices: Ints) -> Any:
        """Some reference rows, in the form that new rows take."""
        raise NotImplementedError

    def twins(self) -> Ints:
        """For each reference row, the first that is identical to it."""
        raise NotImplementedError

    def distinct(self, *, exactly: bool = False) -> tuple[Self, Ints]:
        """The space with one row for all its copies, and where in it each row is.

        A copy looks the same to the metric, up to rounding, or else is `exactly` equal.
        """
        space, position = self._merged(self.twins())
        if exactly or not self.hashed:
            return space, position
        space, merged = space._merged(space._near_twins())
        return space, merged[position]

    def _merged(self, leaders: Ints) -> tuple[Self, Ints]:
        """In the order of each group's first row."""
        if np.array_equal(leaders, own := np.arange(len(self))):
            return self, own
        firsts, position = np.unique(first_of_each(leaders), return_inverse=True)
        return self.subset(leaders[firsts]), position

    def _near_twins(self) -> Ints:
        return first_copy(
            lambda own: self.as_compared(self.own_rows(own)),
            self.own_keys,
            self._tolerance,
        )

    def as_compared(self, rows: Any) -> Any:
        """Float64 points that coincide if the metric cannot tell the rows apart."""
        return self.chart(rows)

    def copied(self, rows: Any, distances: Floats, nearest: Ints) -> Ints:
        """Of which of its nearest each new row is a copy, or else −1."""
        if not self.hashed:
            return np.where(distances[:, 0] > 0, -1, nearest[:, 0])
        copied, limits = np.full(len(nearest), -1), distances[:, -1:] / COPY_CONTRAST
        suspects = distances <= np.minimum(limits, 1 / COPY_CONTRAST)
        suspects[:, 0] = distances[:, 0] <= 1 / COPY_CONTRAST
        for at in np.flatnonzero(suspects.any(axis=0)):
            if len(some := np.flatnonzero(suspects[:, at] & (copied < 0))):
                others = nearest[some, at]
                same = self._are_copies(rows[some], others, distances[some, at])
                copied[some[same]] = others[same]
        return copied

    def _are_copies(self, rows: Any, others: Ints, distances: Floats) -> Bools:
        points = self.as_compared(rows), self.as_compared(self.own_rows(others))
        return self._tolerance.admits(*points)

    @functools.cached_property
    def _tolerance(self) -> Tolerance:
        return Tolerance.among(self.as_compared(self.own_rows(self._sampled)))

    @functools.cached_property
    def sample(self) -> Self:
        """A few reference rows: random, but the same however they are sorted."""
        return self.subset(self._sampled)

    @functools.cached_property
    def breadth(self) -> float:
        """A distance that nine pairs of rows in ten stay within, if that is known."""
        if not self.keeps_distances:
            return np.inf
        return float(np.quantile(self.sample.matrix(np.float64), 0.9))

    @property
    def _sampled(self) -> Ints:
        keys = self.own_keys if self.hashed else ties.number_keys(np.arange(len(self)))
        lowest = np.argpartition(keys, min(SAMPLE_ROWS, len(self)) - 1)[:SAMPLE_ROWS]
        return lowest[np.argsort(keys[lowest])]

    @functools.cached_property
    def own_keys(self) -> Keys:
        """The keys by which ties among the reference rows are broken."""
        return self._own_keys() if self.hashed else ties.NO_KEYS

    def _own_keys(self) -> Keys:
        raise NotImplementedError

    def keys_of_own(self, indices: Ints) -> Keys:
        return self.own_keys[indices] if self.hashed else ties.number_keys(indices)

    def nearest_of(
        self, distances: Floats, k: int, keys: Keys, numbers: Ints | None = None
    ) -> tuple[Floats, Ints]:
        """The k nearest to the rows with these keys, as `ties.nearest` gives them."""
        return ties.nearest(distances, k, keys, self.own_keys, numbers)

    def chart(self, rows: Any) -> Floats:
        """Float64 coordinates of new rows, in which the metric is locally even.

        Rows that are known only by their distances have one column of zeros.
        """
        return np.zeros((rows.shape[0], 1))

    def own_chart(self) -> Floats:
        rows = self.vectors
        return np.zeros((len(self), 1)) if rows is None else self.chart(rows)

    def chart_squares(self, rows: Any, chosen: Ints) -> Floats:
        """Squared Euclidean distances in the chart, from each row to its `chosen`."""
        out, points = np.empty(chosen.shape), self.chart(rows)
        pairwise.fill_chosen(points, self.own_chart(), pairwise.SQUARES, chosen, out)
        return out

    def local_grams(self, rows: Any, nearest: Ints) -> Floats:
        """(n, k, k): the inner products of the offsets from each row to its nearest."""
        others = self.chart(self.own_rows(nearest.ravel()))
        offsets = others.reshape(*nearest.shape, -1) - self.chart(rows)[:, None]
        return offsets @ offsets.mT

    def nearest_known(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        """By measuring all pairs: ascending, with infinity for any that is missing."""
        distances = self.distances(rows, np.float64)
        known = np.where(distances < 0, np.inf, distances)
        return self.nearest_of(known, k, ties.row_keys(rows))

    def distances(self, rows: Any, dtype: Precision) -> Floats:
        """(n, m), from new rows."""
        raise NotImplementedError

    def distances_transposed(self, rows: Any, dtype: Precision) -> Floats:
        """(m, n) and C-contiguous, to new rows."""
        return np.ascontiguousarray(self.distances(rows, dtype).T)

    def own_distances(self, indices: Ints, dtype: Precision) -> Floats:
        """(len(indices), m), from some of the reference rows."""
        distances = self.distances(self.own_rows(indices), dtype)
        distances[np.arange(len(indices)), indices] = 0
        return distances

    def lower_distances(self, block: slice) -> Floats:
        """In float64, from a block of the reference rows to all up to its end."""
        own = np.arange(block.start, block.stop)
        return self.own_distances(own, np.float64)[:, : block.stop].copy()

    def own_blocks(self) -> Sequence[Ints]:
        """All the reference rows, in the groups that suit `own_distances`."""
        blocks = spans(len(self), self.cost, LEAST_BLOCK)
        return [np.arange(rows.start, rows.stop) for rows in blocks]

    def matrix(self, dtype: Precision) -> Floats:
        """(m, m), computed on all workers. It may be read-only."""
        out = self._allocate(dtype)

        def fill(indices: Ints) -> None:
            out[indices] = self.own_distances(indices, dtype)

        each(fill, self.own_blocks(), "distances")
        return out

    def descent_precision(self) -> Precision:
        """float32 where it is worth its speed, and resolves the small distances."""
        if len(self) <= FEW_ROWS:
            return np.float64
        some = np.arange(0, len(self), len(self) // 4)
        probe = self.own_distances(some, np.float32)  # Its caches serve the descent.
        if np.count_nonzero(probe == 0) > len(some):  # These may be rounding.
            probe = self.own_distances(some, np.float64)
        apart = np.sort(probe[probe > 0])
        too_wide = apart.size and apart[-1] > FLOAT32_SPAN * apart[len(apart) // 20]
        return np.float64 if too_wide else np.float32

    def _allocate(self, dtype: Precision) -> Floats:
        require_matrix(len(self), dtype)
        return np.empty((len(self), len(self)), dtype)

    def _is_consistent(self) -> bool:
        return self.unit > 0 and min(self.shape) > 0


def require_matrix(m: int, dtype: Precision = np.float32) -> None:
    require_memory(
        m * m * np.dtype(dtype).itemsize,
        f"The {m:,} × {m:,} matrix of distances",
        "Use fewer rows: in a method, landmarks='auto' or a count avoids it.",
    )
