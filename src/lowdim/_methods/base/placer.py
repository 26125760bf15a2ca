"""What a result holds in order to map new rows, and to map back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.records import Record
from lowdim._core.types import Data, Floats
from lowdim._data.rows import read_table
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._methods.base.novelty import Residual, Scorer


class Blocking(NamedTuple):
    """How `Table.map` is to cut up and share out the rows."""

    cost: float
    least: int


class KeptRows(NamedTuple):
    """The rows or prototypes that a placer keeps, under a straight metric.

    `places` is None unless they are at hand, and the rows are distinct.
    """

    space: Space
    places: Floats | None = None


class Placer(Record):
    """Maps rows of d columns to points of p, a block at a time.

    Each row's place depends on that row alone.
    """

    @property
    def shape(self) -> tuple[int, int]:
        """(d, p)."""
        raise NotImplementedError

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds that a row takes."""
        raise NotImplementedError

    @property
    def least_block(self) -> int:
        """The fewest rows that `place` handles efficiently."""
        return 48

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        """Check new rows by the same rules as the training rows."""
        return read_table(X, min_rows=0, columns=columns, width=self.shape[0])

    def place(self, rows: Any) -> Floats:
        raise NotImplementedError

    def restore(self, points: Floats) -> Floats:
        raise NotImplementedError

    def scorer(self, units: Floats | None) -> Scorer:
        """What measures a row's novelty. A placer that keeps rows has a better one."""
        return Residual(self, units, rank=self.shape[1] + 1)

    def kept_rows(self) -> KeptRows | None:
        return None

    @property
    def tears(self) -> bool:
        """Whether the map parts clusters by voids, in which no row belongs."""
        return False

    def as_seen(self, rows: Any) -> Any:
        """Rows in the form that `restore` gives back."""
        return rows

    def blocking(self, table: Table) -> Blocking:
        """For `place`, which may suit one kind of table better than another."""
        return Blocking(self.cost, self.least_block)

    def place_all(self, table: Table) -> Floats:
        blocking = self.blocking(table)
        return _stream(self.place, table, self.shape[1], blocking, "placing rows")

    def restore_all(self, table: Table) -> Floats:
        blocking = Blocking(self.cost, self.least_block)
        return _stream(self.restore, table, self.shape[0], blocking, "restoring rows")


def _stream(
    step: Callable[[Any], Floats],
    table: Table,
    width: int,
    blocking: Blocking,
    stage: str,
) -> Floats:
    dtype = table.dtype
    if table.n == 0:
        return np.empty((0, width), dtype)
    job = f"An output of {table.n:,} rows and {width:,} columns"
    size = table.n * width * np.dtype(dtype).itemsize
    require_memory(size, job, "Pass fewer rows at a time.")

    def checked_step(block: Any) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            output: Floats = step(block).astype(dtype, copy=False)
        if not np.isfinite(output).all():
            raise ValueError(
                "Some rows lie so far from the training data that their places "
                "overflow. Check that they are in the same units."
            )
        return output

    return table.map(checked_step, **blocking._asdict(), stage=stage)
