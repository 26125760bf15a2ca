"""The space of rows that are given as vectors."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import issparse

from lowdim._core.numerics import norms
from lowdim._core.numerics.rounding import FLOAT32_ROUNDING
from lowdim._core.records import record
from lowdim._core.threads import each, spans
from lowdim._core.types import Data, Floats, Ints, Precision
from lowdim._data.rows import read_table
from lowdim._data.spaces.direct import Direct, require_finite
from lowdim._data.spaces.formulas import Formula, Norm, all_zero, refuse
from lowdim._data.spaces.keys import Keys, first_equal, row_keys
from lowdim._data.spaces.metrics import StraightMetric, formula_of
from lowdim._data.spaces.space import LEAST_BLOCK, Space
from lowdim._data.sparse import dense, in_dense_blocks, reduce_rows, stored
from lowdim._data.table import Table
from lowdim._kernels.algebra import matrices
from lowdim._kernels.distances import pairwise

# Between these scales, float32 can square the differences of rows as they stand.
IN_RANGE = (1e-8, 1e12)

# With more columns than this, a pass over all the entries costs more than NumPy's
# reduction of each column, and mirroring a distance less than computing it again.
FEW_COLUMNS = 28


def vector_space(
    rows: Floats, metric: StraightMetric, table: Table | None = None
) -> "VectorSpace":
    """Fit a metric to dense rows, which the space keeps: pass a copy of a caller's.

    `table` is the whole of which they are a sample.
    """
    formula = formula_of(metric)
    space: VectorSpace
    if not isinstance(formula, Norm):
        space = DirectSpace(unit=1.0, metric=metric, rows=rows)
        if callable(metric):
            space.check_function(metric)
        first = space.over(rows[:1])
        probe = Table(rows).map(
            lambda some: first.distances(some, np.float64), cost=20 * first.cost
        )
        return dataclasses.replace(space, unit=norms.power_of_two(float(probe.max())))
    whitening = formula.whitening(rows, table or Table(rows))

    def lift(some: Floats) -> Floats:
        lifted = _whiten(formula.lift(some), whitening)
        return _with_mark_of_empty(lifted, some) if formula.admits_empty else lifted

    few = lift(rows[:: max(1, len(rows) // 15)])
    centre = np.median(few, axis=0).astype(np.float64)

    def reach(block: slice) -> float:
        own = lift(rows[block])
        if own.shape[1] > FEW_COLUMNS:  # Only each column's ends matter.
            own = np.vstack([own.min(axis=0), own.max(axis=0)])
        low, high, _ = matrices.extremes((own - centre).ravel())
        return max(high, -low)

    scale = norms.power_of_two(max(each(reach, spans(len(rows), 12 * rows.shape[1]))))
    return NormSpace(
        unit=formula.unit(scale),
        metric=metric,
        rows=rows,
        whitening=whitening,
        centre=centre,
        scale=scale,
    )


@record()
class VectorSpace(Space):
    metric: StraightMetric
    rows: Annotated[Floats, "m d"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.shape[0], self.rows.shape[1]

    @property
    def vectors(self) -> Floats:
        return self.rows

    @property
    def has_formula(self) -> bool:
        return True

    @functools.cached_property
    def formula(self) -> Formula:
        return formula_of(self.metric)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        table = read_table(
            X, min_rows=0, sparse=True, columns=columns, width=self.shape[1]
        )
        table = table if self.is_sparse else in_dense_blocks(table)
        table = table.checked(self.formula.check)
        if self.formula.reviews_each_row and table.in_memory:
            self.formula.review(table)
        return table

    def over(self, rows: Floats) -> Self:
        return dataclasses.replace(self, rows=rows)

    def subset(self, indices: Ints) -> Self:
        return self.over(Table(self.rows).take(indices))

    def detached(self) -> Self:
        return self.over(self.rows)  # Without the caches.

    def own_rows(self, indices: Ints) -> Floats:
        return self.rows[indices]

    def twins(self) -> Ints:
        return first_equal(self.rows, self.keys)

    @functools.cached_property
    def keys(self) -> Keys:
        return Table(self.rows).map(row_keys, cost=self.rows.size / len(self))

    def as_compared(self, rows: Any) -> Any:
        """Float64 points that coincide if the metric cannot tell the rows apart."""
        return self.chart(rows)

    def unmeasured(self, rows: Any) -> Floats:
        if self.formula.admits_empty:
            return 2 * all_zero(rows) / self.unit  # As far as the cosine goes.
        if not len(ignored := self._constant_columns):
            return super().unmeasured(rows)
        # Such a column has no spread, so a change is measured against its value.
        usual = self.formula.lift(self.rows[:1])[:, ignored]
        repeat = np.zeros(rows.shape[0], np.intp)
        changes = abs(self.formula.lift(rows)[:, ignored] - usual[repeat])
        sizes = np.abs(dense(usual)[0])
        sizes = np.where(sizes > 0, sizes, 1)[
            changes.indices if issparse(changes) else ...
        ]
        return reduce_rows(np.maximum, changes, stored(changes) / sizes) / self.unit

    @property
    def _constant_columns(self) -> Ints:
        """Those that the metric ignores, because they did not vary in the fit."""
        return np.empty(0, np.intp)

    def lower_distances(self, block: slice) -> Floats:
        out = np.empty((block.stop - block.start, block.stop))
        self._fill_lower(block, out)
        return out

    def _fill_lower(self, block: slice, out: Floats) -> None:
        """Fill a block of the square matrix's rows, at least up to the diagonal."""
        raise NotImplementedError

    def matrix(self, dtype: Precision) -> Floats:
        out = self._allocate(dtype)

        def fill(block: slice) -> None:
            self._fill_lower(block, out[block])
            matrices.mirror(out, block.start, block.stop)

        each(fill, spans(len(self), self.cost, self.least_block), "distances")
        np.fill_diagonal(out, 0)
        return out


@record("direct_space")
class DirectSpace(VectorSpace):
    """Under a metric that computes whole blocks by itself, in float64."""

    def own_chart(self) -> Floats:
        return self._own_chart

    @functools.cached_property
    def _own_chart(self) -> Floats:
        return self.chart(self.rows)

    @property
    def _direct(self) -> Direct:
        assert isinstance(self.formula, Direct)
        return self.formula

    @property
    def cost(self) -> float:
        return len(self) * self._direct.cost(self.shape[1])

    @property
    def least_block(self) -> int:
        return 1 if callable(self.metric) else LEAST_BLOCK // 3

    @functools.cached_property
    def _prepared(self) -> Any:
        return self._direct.prepare(self.rows)

    def chart(self, rows: Any) -> Floats:
        return np.ascontiguousarray(self.formula.lift(rows), np.float64)

    def as_compared(self, rows: Any) -> Floats:
        return self._direct.as_compared(rows.astype(np.float64, copy=False))

    def distances(self, rows: Any, dtype: Precision) -> Floats:
        return self._between(rows, len(self)).astype(dtype, "C", copy=False)

    def _fill_lower(self, block: slice, out: Floats) -> None:
        out[:, : block.stop] = self._between(self.rows[block], block.stop)

    def check_function(self, function: Callable[..., Any]) -> None:
        """Half of the matrix is never computed, so it would hide an asymmetry."""
        few = self.rows[:: max(1, len(self) // 5)].astype(np.float64)
        if np.size(returned := function(few[0], few[-1])) != 1:
            raise TypeError(
                "A callable metric must take two rows and return one real number, "
                f"not {returned!r}."
            )
        corner = self.over(few).distances(few, np.float64)
        differences = np.abs(corner - corner.T)
        if differences.max() > FLOAT32_ROUNDING * corner.max():
            i, j = np.unravel_index(differences.argmax(), differences.shape)
            raise ValueError(
                f"The metric is not symmetric: it gave {corner[i, j]:g} for two rows, "
                f"and {corner[j, i]:g} for the same two swapped. Average the two."
            )

    def _between(self, rows: Floats, m: int) -> Floats:
        rows = rows.astype(np.float64, "C")
        with np.errstate(divide="ignore", invalid="ignore"):
            distances = self._direct.between(rows, self._prepared, m)
        if not self._direct.hollow:
            distances[self._equal_pairs(rows, m)] = 0
        distances = require_finite(distances, rows, self.rows)
        return np.multiply(distances, 1 / self.unit, out=distances)

    def _equal_pairs(self, rows: Floats, m: int) -> tuple[Ints, Ints]:
        i, j = np.nonzero(row_keys(rows)[:, None] == self.keys[:m])
        equal = (rows[i] == self.rows[j]).all(axis=1)
        return i[equal], j[equal]

    def _is_consistent(self) -> bool:
        return super()._is_consistent() and isinstance(self.formula, Direct)


@record("norm_space")
class NormSpace(VectorSpace):
    """Under a metric that runs on the pairwise kernel."""

    whitening: Floats | None
    centre: Annotated[Floats, "lifted"]
    scale: float

    @property
    def normed(self) -> Self:
        return self

    @property
    def norm(self) -> Norm:
        assert isinstance(self.formula, Norm)
        return self.formula

    @property
    def cost(self) -> float:
        return len(self) * (0.5 + self.shape[1] / 40)

    def coordinates(self, rows: Floats, dtype: Precision) -> Floats:
        """Rows as the kernel sees them.

        Centring saves float32 from a large offset. To float64 it could only add
        rounding, since the kernel works from differences.
        """
        lifted = _whiten(self.norm.lift(rows), self.whitening)
        if self._marks_empty:
            lifted = _with_mark_of_empty(lifted, rows)
        if dtype is np.float32:
            lifted = lifted - self.centre
        out = np.empty(lifted.shape, dtype)
        return np.multiply(lifted, 1 / self.scale, out=out, dtype=np.float64)

    @property
    def _constant_columns(self) -> Ints:
        if self.whitening is None:
            return super()._constant_columns
        return np.flatnonzero(~np.atleast_2d(self.whitening).any(axis=0))

    @property
    def _marks_empty(self) -> bool:
        return self.norm.admits_empty and len(self.centre) > self.shape[1]

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        table = super().read(X, columns)
        is_older = self.norm.admits_empty and not self._marks_empty
        return table.checked(_refuse_empty) if is_older else table

    def chart(self, rows: Any) -> Floats:
        return self.coordinates(rows, np.float64)

    def as_compared(self, rows: Any) -> Floats:
        if self.norm.is_plain and IN_RANGE[0] < self.scale < IN_RANGE[1]:
            return rows.astype(np.float64, copy=False)
        return self.chart(rows)

    def own_chart(self) -> Floats:
        return self.own_coordinates(np.float64)

    def distances(self, rows: Any, dtype: Precision) -> Floats:
        out = np.empty((len(rows), len(self)), dtype)
        self._fill(self.coordinates(rows, dtype), self._panels(dtype), out, len(self))
        return out

    def distances_transposed(self, rows: Any, dtype: Precision) -> Floats:
        out = np.empty((len(self), len(rows)), dtype)
        panels = norms.pack(self.coordinates(rows, dtype))
        self._fill(self.own_coordinates(dtype), panels, out, len(rows))
        return out

    def matrix(self, dtype: Precision) -> Floats:
        if self.shape[1] > FEW_COLUMNS:
            self._panels(dtype)
            return super().matrix(dtype)
        # With few columns, computing a distance again is quicker than mirroring it.
        out, own = self._allocate(dtype), self.own_coordinates(dtype)
        panels, blocks = self._panels(dtype), spans(len(self), self.cost, LEAST_BLOCK)
        each(
            lambda b: self._fill(own[b], panels, out[b], len(self)), blocks, "distances"
        )
        return out

    def raw_distances(self, coordinates: Floats) -> Floats:
        """The kernel's own output, which rises with the distance."""
        out = np.empty((len(coordinates), len(self)), coordinates.dtype)
        panels = self._panels(coordinates.dtype.type)
        pairwise.fill(coordinates, panels, self.norm.norm, out, len(self))
        return out

    def _fill(self, coordinates: Floats, panels: Floats, out: Floats, m: int) -> None:
        pairwise.fill(coordinates, panels, self.norm.norm, out, m)
        self.norm.finish(out[:, :m], self.scale)

    def _fill_lower(self, block: slice, out: Floats) -> None:
        dtype: Any = out.dtype.type
        self._fill(
            self.own_coordinates(dtype)[block], self._panels(dtype), out, block.stop
        )

    @functools.cached_property
    def _cache(self) -> dict[tuple[str, type], Floats]:
        return {}

    def own_coordinates(self, dtype: Any) -> Floats:
        if ("rows", dtype) not in self._cache:
            self._cache["rows", dtype] = Table(self.rows).map(
                lambda rows: self.coordinates(rows, dtype), cost=8 * self.shape[1]
            )
        return self._cache["rows", dtype]

    def _panels(self, dtype: Any) -> Floats:
        if ("panels", dtype) not in self._cache:
            self._cache["panels", dtype] = norms.pack(self.own_coordinates(dtype))
        return self._cache["panels", dtype]

    def _is_consistent(self) -> bool:
        if not (super()._is_consistent() and isinstance(self.formula, Norm)):
            return False
        self.formula.check(self.rows, 0)
        width = self.formula.lift(self.rows[:1]).shape[1] + self._marks_empty
        shapes = ((width,), (len(self.centre), width))
        whitens = self.whitening is None or self.whitening.shape in shapes
        turns = self.whitening is not None and self.whitening.ndim == 2
        return self.scale > 0 and (turns or len(self.centre) == width) and whitens


def _with_mark_of_empty(lifted: Floats, rows: Floats) -> Floats:
    """One more coordinate puts an empty row at a right angle to all the others."""
    return np.column_stack([lifted, all_zero(rows)])


def _refuse_empty(rows: Floats, first_row: int) -> None:
    remedy = "This model is of an older release: refit it, or drop them."
    refuse(all_zero(rows), first_row, "cosine", "all zero", remedy)


def _whiten(rows: Floats, whitening: Floats | None) -> Floats:
    if whitening is None:
        return rows
    if whitening.ndim == 1:
        return rows * whitening
    # Unlike BLAS, the kernel rounds a row the same way in any batch.
    out = np.empty((len(rows), len(whitening)))
    a, b = (np.ascontiguousarray(each, np.float64) for each in (rows, whitening))
    matrices.product(a, b, False, out)
    return out
