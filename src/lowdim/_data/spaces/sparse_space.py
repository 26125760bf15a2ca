"""The space of sparse rows, which are never made dense."""

import dataclasses
import functools
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.norms import power_of_two
from lowdim._core.records import record
from lowdim._core.types import Bools, Floats, Ints, Precision
from lowdim._data.spaces.formulas import Norm, all_zero
from lowdim._data.spaces.inverted_index import INDEXED_ORDERS, InvertedIndex
from lowdim._data.spaces.metrics import StraightMetric, formula_of
from lowdim._data.spaces.space import LEAST_BLOCK
from lowdim._data.spaces.vector_space import VectorSpace
from lowdim._data.sparse import reduce_rows, with_entries, without_zeros
from lowdim._data.table import Table

# The kernels number columns in 32 bits.
MOST_COLUMNS = 2**31 - 1


def sparse_space(
    rows: csr_array, metric: StraightMetric, table: Table
) -> "SparseSpace":
    """Fit a metric to rows of the table, which the space keeps."""
    formula, rows = formula_of(metric), without_zeros(rows)
    if rows.shape[1] > MOST_COLUMNS:
        raise ValueError(
            f"X has {rows.shape[1]:,} columns, and sparse rows may have at most "
            f"{MOST_COLUMNS:,}. Drop the empty ones."
        )
    whitening = formula.whitening(rows, table)
    space = SparseSpace(
        unit=1.0, metric=metric, rows=rows, whitening=whitening, scale=1.0
    )
    if formula.counts_cells:
        return space
    lifted = space.own_chart()
    reach = InvertedIndex(lifted, np.inf).between(lifted[:1], len(space)).max()
    scale = power_of_two(float(reach))
    return dataclasses.replace(space, unit=formula.unit(scale), scale=scale)


@record("sparse_space")
class SparseSpace(VectorSpace):
    """New rows may be sparse or dense. The chart is sparse, like the rows."""

    rows: Annotated[csr_array, "m d"]
    whitening: Annotated[Floats | None, "d"]
    scale: float

    @property
    def is_sparse(self) -> bool:
        return True

    @property
    def cost(self) -> float:
        entries = self.rows.nnz / len(self)
        indexed = self.formula.sparse_order in INDEXED_ORDERS
        return len(self) * (2 + entries / 40 if indexed else 10 + 20 * entries)

    @property
    def least_block(self) -> int:
        return LEAST_BLOCK // 2 if self.formula.sparse_order in INDEXED_ORDERS else 1

    def over(self, rows: Any) -> Self:
        return dataclasses.replace(self, rows=without_zeros(rows))

    @property
    def _constant_columns(self) -> Ints:
        if self.whitening is None:
            return super()._constant_columns
        return np.flatnonzero(self.whitening == 0)

    def chart(self, rows: Any) -> csr_array:
        lifted = self.formula.lift(without_zeros(rows))
        values = np.multiply(lifted.data, 1 / self.scale, dtype=np.float64)
        if self.whitening is not None:
            values *= self.whitening[lifted.indices]
        return without_zeros(with_entries(lifted, values))

    def own_chart(self) -> csr_array:
        return self.inverted.reference

    def squares_to(self, rows: Any, m: int) -> Floats:
        """Squared Euclidean distances in the chart, to the first m reference rows."""
        lifted = self.chart(rows)
        return self._mended(self._euclidean.between(lifted, m), lifted, slice(m))

    def squares_to_chosen(self, lifted: csr_array, chosen: Ints) -> Floats:
        """The same, from rows of the chart, each to its own `chosen` ones."""
        return self._mended(self._euclidean.squares(lifted, chosen), lifted, chosen)

    @property
    def is_euclidean(self) -> bool:
        """Whether distances rise with the Euclidean ones in the chart."""
        formula = self.formula
        is_norm = isinstance(formula, Norm) and not formula.centres_rows
        return is_norm and formula.sparse_order == 2

    def distances(self, rows: Any, dtype: Precision) -> Floats:
        return self._between(self.chart(rows), len(self)).astype(dtype, copy=False)

    def own_distances(self, indices: Ints, dtype: Precision) -> Floats:
        distances = self._between(self.own_chart()[indices], len(self))
        return distances.astype(dtype, copy=False)

    def lower_distances(self, block: slice) -> Floats:
        return self._between(self.own_chart()[block], block.stop)

    def _fill_lower(self, block: slice, out: Floats) -> None:
        out[:, : block.stop] = self.lower_distances(block)

    def _between(self, lifted: csr_array, m: int) -> Floats:
        sums = self._mended(self.inverted.between(lifted, m), lifted, slice(m))
        return self.formula.of_sparse(self.inverted, lifted, sums)

    def _mended(self, raw: Floats, lifted: csr_array, others: slice | Ints) -> Floats:
        """An index's sums to some reference rows, with what a sparse chart lacks."""
        if self.formula.centres_rows:
            # Centring takes out the part of a difference that is equal in all columns.
            raw -= (_levels(lifted)[:, None] - self._own_levels[others]) ** 2
            np.maximum(raw, 0, out=raw)
        if self.formula.admits_empty:
            # An empty row lacks the length that would put it at a right angle.
            own, theirs = all_zero(lifted), self._own_empty[others]
            if own.any() or theirs.any():
                raw[own[:, None] != theirs] += 1 / self.scale**2
        return raw

    @functools.cached_property
    def inverted(self) -> InvertedIndex:
        assert self.formula.sparse_order is not None
        return InvertedIndex(self.chart(self.rows), self.formula.sparse_order)

    @functools.cached_property
    def _euclidean(self) -> InvertedIndex:
        index = self.inverted
        return index if index.order == 2 else InvertedIndex(index.reference, 2)

    @functools.cached_property
    def _own_empty(self) -> Bools:
        return all_zero(self.rows)

    @functools.cached_property
    def _own_levels(self) -> Floats:
        return _levels(self.own_chart())

    def _is_consistent(self) -> bool:
        self.formula.check(self.rows, 0)
        return (
            super()._is_consistent()
            and self.formula.sparse_order is not None
            and self.rows.has_canonical_format
            and self.shape[1] <= MOST_COLUMNS
            and self.scale > 0
        )


def _levels(rows: csr_array) -> Floats:
    """Each row's coordinate along the direction in which all columns are equal."""
    return reduce_rows(np.add, rows, rows.data) / np.sqrt(rows.shape[1])
