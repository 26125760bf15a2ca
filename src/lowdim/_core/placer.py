"""What a result holds in order to map new rows, and to map back."""

from typing import Any, ClassVar

import numpy as np

from lowdim._core.inputs import read_table
from lowdim._core.records import Record
from lowdim._core.table import Table
from lowdim._core.types import Data, Floats


class Placer(Record):
    """Maps rows of d columns to points of p, a block at a time.

    Each row's place depends on that row alone.
    """

    # False if `place` and `restore` spend their time in BLAS, which has own threads.
    threaded: ClassVar[bool] = True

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

    def place_all(self, table: Table) -> Floats:
        return self._stream(self.place, table, self.shape[1], "placing rows")

    def restore_all(self, table: Table) -> Floats:
        return self._stream(self.restore, table, self.shape[0], "restoring rows")

    def _stream(self, step: Any, table: Table, width: int, stage: str) -> Floats:
        dtype = table.dtype
        if table.n == 0:
            return np.empty((0, width), dtype)

        def checked_step(block: Any) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):
                output = step(block).astype(dtype, copy=False)
            if not np.isfinite(output).all():
                raise ValueError(
                    "Some rows lie so far from the training data that their places "
                    "overflow. Check that they are in the same units."
                )
            return output

        return table.map(
            checked_step,
            cost=self.cost,
            least=self.least_block,
            threaded=self.threaded,
            stage=stage,
        )
