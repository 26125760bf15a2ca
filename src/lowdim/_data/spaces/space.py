"""Reference rows under a fitted metric: all that a method knows of its data."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.records import Record, record
from lowdim._core.threads import each, spans
from lowdim._core.types import Data, Floats, Ints, Precision
from lowdim._data.spaces.keys import Keys
from lowdim._data.table import Table

if TYPE_CHECKING:
    from lowdim._data.spaces.vector_space import NormSpace

# A whole number of the pairwise kernel's tiles and panels, in either precision.
LEAST_BLOCK = 96


# A descent runs in float64 if it has up to 200 rows, where that is quick too, or if the
# longest distance is 10,000 times the 5th percentile, which float32 would not resolve.
FEW_ROWS, FLOAT32_SPAN = 200, 1e4


@record()
class Space(Record):
    """m reference rows, and the distances to them from each other and from new rows.

    Every distance is a multiple of `unit`, which makes them of order 1 whatever the
    data's own units are. A missing one is −1. Methods that take `rows` work on one
    block of a Table, on the calling thread.

    Unless the space is `hashed`, its rows' `keys` go unused: a search gives a tie to
    the lower number, and takes any row at distance 0 for a copy.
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

    def over(self, rows: Floats) -> Self:
        """The same fitted metric, over other vectors, such as prototypes."""
        raise NotImplementedError

    def unmeasured(self, rows: Any) -> Floats:
        """How far new rows lie from the others in ways that the metric leaves out."""
        return np.zeros(rows.shape[0])

    def filled(self) -> Self:
        """With each missing value set to its column's mean, or commonest level."""
        return self

    def subset(self, indices: Ints) -> Self:
        """The same metric, with only these reference rows, in this order."""
        raise NotImplementedError

    def detached(self) -> Self:
        """What a result may keep: enough for new rows, and nothing N×N."""
        return self

    def own_rows(self, indices: Ints) -> Any:
        """Some reference rows, in the form that new rows take."""
        raise NotImplementedError

    def twins(self) -> Ints:
        """For each reference row, the first that is identical to it."""
        raise NotImplementedError

    @functools.cached_property
    def keys(self) -> Keys:
        """A hash for each reference row, which does not depend on their order."""
        raise NotImplementedError

    def chart(self, rows: Any) -> Floats:
        """Float64 coordinates of new rows, in which the metric is locally even.

        Rows that are known only by their distances have one column of zeros.
        """
        return np.zeros((rows.shape[0], 1))

    def own_chart(self) -> Floats:
        rows = self.vectors
        return np.zeros((len(self), 1)) if rows is None else self.chart(rows)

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
        probe = self.own_distances(some, np.float32)
        if np.count_nonzero(probe == 0) > len(some):  # float32 may have rounded to 0.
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
