"""Checked rows, read a block at a time."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import csr_array, issparse, sparray

from lowdim._core.machine import require_memory
from lowdim._core.threads import each, fold, spans
from lowdim._core.types import Floats, Ints, Precision
from lowdim._data.labels import RowLabels

Summary = TypeVar("Summary")

# Raises ValueError if a block of rows is bad. It is told the first row's number.
Rule = Callable[[Any, int], None]

# Copying this many entries is worth sharing among threads.
MANY_ENTRIES = 2**22


@dataclasses.dataclass(frozen=True)
class Table:
    """A caller's rows, in any dtype and layout, never written to or copied whole.

    A block is a C-contiguous array of `dtype`, or a CSR array if `is_sparse`. It
    may be a view of the caller's memory: copy what a result will keep.

    Code that uses only `take`, `map` and `reduce` also works on a Dask array. Both
    of the last two take the `cost` of a row in nanoseconds, to size the blocks, and
    a `least` number of rows in a block.
    """

    values: Any
    columns: tuple[str, ...] | None = None
    index: RowLabels | None = None

    @property
    def n(self) -> int:
        return int(self.values.shape[0])

    @property
    def d(self) -> int:
        return int(self.values.shape[1])

    @property
    def row_entries(self) -> float:
        """How many entries a row stores on average, which is the cost of reading it."""
        return self.values.nnz / max(self.n, 1) if self.is_sparse else self.d

    @property
    def dtype(self) -> Precision:
        return np.float32 if self.values.dtype.type is np.float32 else np.float64

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.values, sparray)

    @property
    def in_memory(self) -> bool:
        """False if the rows are elsewhere, so that `whole` is not to be called."""
        return True

    def cast(self, array: Any) -> Floats:
        """An output in the input's precision, unless float32 cannot hold its size."""
        array = np.asarray(array)
        if self.dtype is np.float32 and array.dtype != np.float32 and array.size:
            largest = max(array.max(), -array.min())
            if largest > 1e38 or 0 < largest < 1e-31:
                return array
        return array.astype(self.dtype, copy=False)

    def require_columns(self, numbers: float) -> None:
        """Refuse, if memory cannot hold so many numbers for each column.

        Sparse rows may have billions of columns, nearly all of them empty.
        """
        job = f"A model of all {self.d:,} columns of X"
        require_memory(8 * numbers * self.d, job, "Drop the columns that are empty.")

    def checked(self, rule: Rule) -> Self:
        """This table, once every row has passed the rule."""
        if self.n == 1:  # Sharing out would take longer than checking one row.
            rule(self.whole(), 0)
            return self
        blocks = spans(self.n, self.row_entries)
        each(lambda rows: rule(self.take(rows), rows.start), blocks)
        return self

    def take(self, rows: slice | Ints) -> Any:
        if issparse(self.values):
            is_run = isinstance(rows, slice) and rows.step is None
            return _run_of_rows(self.values, rows) if is_run else self.values[rows]
        if isinstance(rows, slice) or len(rows) * self.d < MANY_ENTRIES:
            block = np.asarray(self.values[rows], self.dtype, "C")
            return block if block.flags.aligned else block.copy()
        # In blocks, so that threads share the copy, and no second one is held.
        out, blocks = (
            np.empty((len(rows), self.d), self.dtype),
            spans(len(rows), 8 * self.d),
        )
        each(lambda at: np.copyto(out[at], self.values[rows[at]]), blocks)
        return out

    def whole(self) -> Any:
        return self.take(slice(0, self.n))

    def map(
        self,
        task: Callable[[Any], Any],
        *,
        cost: float,
        least: int = 1,
        stage: str = "",
    ) -> Any:
        """Stack `task(block)`: an array with an entry a row, or a tuple of such."""
        blocks = spans(self.n, cost + self.row_entries, least)
        if len(blocks) < 2:
            return task(self.whole())
        # Run one row first, to learn the outputs' shapes and fill the task's caches.
        probe = task(self.take(slice(0, 1)))
        outputs = [
            np.empty((self.n, *part.shape[1:]), part.dtype) for part in _parts(probe)
        ]

        def fill(rows: slice) -> None:
            for output, part in zip(
                outputs, _parts(task(self.take(rows))), strict=True
            ):
                output[rows] = part

        each(fill, blocks, stage)
        return tuple(outputs) if isinstance(probe, tuple) else outputs[0]

    def map_lazily(self, task: Callable[["Table"], Floats], width: int) -> Any:
        """`task(self)`, or for a Dask array a lazy array of `task` on each chunk."""
        return task(self)

    def reduce(
        self,
        summarize: Callable[[Any, slice], Summary],
        merge: Callable[[Summary, Summary], Summary],
        *,
        cost: float,
        least: int = 1,
        stage: str = "",
    ) -> Summary:
        """Merge `summarize(block, rows)` over all blocks, in order."""
        blocks = spans(self.n, cost + self.row_entries, least)
        if len(blocks) == 1:
            return summarize(self.take(blocks[0]), blocks[0])
        return fold(lambda rows: summarize(self.take(rows), rows), merge, blocks, stage)


def _run_of_rows(matrix: csr_array, rows: Any) -> csr_array:
    """As matrix[rows], which would test the column of every entry, twice."""
    first, stop, _ = rows.indices(matrix.shape[0])
    if stop - first == matrix.shape[0]:
        return matrix
    starts = matrix.indptr[first : max(first, stop) + 1]
    own = slice(starts[0], starts[-1])
    arrays = matrix.data[own], matrix.indices[own], starts - starts[0]
    return csr_array(arrays, (len(starts) - 1, matrix.shape[1]))


def _parts(output: Any) -> tuple[Any, ...]:
    return output if isinstance(output, tuple) else (output,)
