"""The space of rows with missing cells, under Gower's metric or the Euclidean one."""

import functools
from typing import Annotated, Any, Self

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.records import HOLDS_NAN, record
from lowdim._core.types import Bools, Data, Floats, Ints, Precision
from lowdim._data.mixed import CATEGORIES, Coding, coding_of
from lowdim._data.rows import read_table
from lowdim._data.spaces.metrics import Gower, StraightMetric, gower_of
from lowdim._data.spaces.overlap import Suspects, known_cells, suspects_in
from lowdim._data.spaces.vector_space import VectorSpace
from lowdim._data.table import Table
from lowdim._kernels.distances import columnwise, pairwise

REMEDY = "Drop the rows that have the fewest values, or fill in some of their cells."


def missing_space(
    rows: Floats, metric: StraightMetric, table: Table, missing: bool
) -> "MissingSpace":
    """Fit the metric to the whole table, of which the space keeps these rows."""
    low, high = _extent(table)
    coding, weights, asymmetric = None, np.ones(table.d), np.zeros(table.d, bool)
    if (gower := gower_of(metric)) is None:
        unit = norms.power_of_two(float(np.max(high - low)))
        factors = np.full(table.d, 1 / unit)
    else:
        unit, coding = 1.0, coding_of(table)
        weights[:], asymmetric = column_weights(gower, table), _asymmetric(gower, table)
        span = np.where(is_rounding((high - low) / 2, high, table.dtype), 0, high - low)
        unscaled = coding.is_any("category", "boolean")
        span[unscaled | (coding.is_any("ordered") & (span == 0))] = 1
        factors = np.divide(1, span, out=np.zeros(table.d), where=span > 0)
    return MissingSpace(
        unit=unit,
        metric=metric,
        rows=rows,
        coding=coding,
        origin=low,
        factors=factors,
        weights=weights,
        asymmetric=np.flatnonzero(asymmetric),
        missing=missing,
    )


@record("gap_space")
class MissingSpace(VectorSpace):
    """The kernel sees (x − origin) · factors. Without a `coding`, it is Euclidean.

    Two rows with no column in common are a missing pair if `missing`, and else an
    error. Missing values and categories allow no slopes, so the chart is blank.
    """

    rows: Annotated[Floats, "m d", HOLDS_NAN]
    coding: Annotated[Coding | None, "d"]
    origin: Annotated[Floats, "d"]
    factors: Annotated[Floats, "d"]
    weights: Annotated[Floats, "d"]
    asymmetric: Annotated[Ints, "a < d"]
    missing: bool

    @property
    def cost(self) -> float:
        return len(self) * (2 + self.shape[1] / 5)

    @property
    def skips_missing(self) -> bool:
        return True

    @property
    def anchors(self) -> Floats | None:
        if self.coding is not None and not self.coding.is_numeric:
            return None
        return self.filled().rows

    def filled(self) -> Self:
        known = ~np.isnan(self.rows)
        sums = (self.rows - self.origin).sum(axis=0, where=known)
        usual = self.origin + sums / np.maximum(known.sum(axis=0), 1)
        if self.coding is not None:
            for at in np.flatnonzero(self.coding.is_any("category")):
                codes = self.rows[known[:, at], at].astype(np.intp)
                usual[at] = np.bincount(codes, minlength=1).argmax()
        return self.over(np.where(known, self.rows, usual.astype(self.rows.dtype)))

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        if self.coding is not None:
            table = self.coding.read(X, columns)
        else:
            d = self.shape[1]
            table = read_table(X, min_rows=0, missing=True, columns=columns, width=d)
        return table.checked(self.formula.check).checked(self._refuse_disjoint_rows)

    def as_compared(self, rows: Any) -> Floats:
        """The known values, and then which those are."""
        points = self._lift(rows, np.float64)[:, self._counted]
        return np.hstack([np.nan_to_num(points), np.isnan(points)])

    def known_shares(self, rows: Any) -> Floats:
        return ~np.isnan(rows) @ (self.weights / self.weights.sum())

    def unmeasured(self, rows: Any) -> Floats:
        # A constant column has no range, so a change is measured against its value.
        constant = (self.factors == 0) & self._counted & self._has_values
        usual = self.origin[constant]
        changes = np.abs(rows[:, constant] - usual) / np.where(usual, np.abs(usual), 1)
        return np.fmax.reduce(changes, axis=1, initial=0)

    def distances(self, rows: Any, dtype: Precision) -> Floats:
        out = np.empty((len(rows), len(self)), dtype)
        self._fill(rows, out, len(self))
        return out

    def _fill_lower(self, block: slice, out: Floats) -> None:
        self._fill(self.rows[block], out, block.stop)

    def _fill(self, rows: Floats, out: Floats, m: int) -> None:
        panels, settings = self._prepared(out.dtype.type)
        kind = columnwise.KNOWN_SQUARES if self.coding is None else columnwise.GOWER
        columnwise.fill(self._lift(rows, out.dtype), panels, kind, settings, out, m)
        fewest = known_cells(rows, self._counted).sum(axis=1).min() + self._fewest_known
        may_be_empty = len(self.asymmetric) or fewest <= self._counted.sum()
        if may_be_empty and np.isnan(out[:, :m].min()):
            self._settle_empty_pairs(rows, out[:, :m])

    def _settle_empty_pairs(self, rows: Floats, distances: Floats) -> None:
        """A pair with only absences in common gets 0, and one with no column −1."""
        empty = np.isnan(distances)
        own, others = (
            known_cells(x, self._counted).astype(np.float32, "C")
            for x in (rows, self.rows[: distances.shape[1]])
        )
        disjoint = empty & (norms.between(own, others, pairwise.PRODUCTS) == 0)
        if disjoint.any() and not self.missing:
            i, j = np.argwhere(disjoint)[0]
            raise ValueError(
                f"The rows {rows[i]} and {self.rows[j]} have no column in common, so "
                f"no distance. {REMEDY}"
            )
        distances[empty], distances[disjoint] = 0, -1

    def _lift(self, rows: Floats, dtype: Any) -> Floats:
        # Centring saves float32 from an offset. To float64 it could only add rounding.
        exact = dtype == np.float64 and self.coding is None
        lifted = (rows - self.origin * (not exact)) * self.factors
        lifted[:, self.asymmetric] = np.abs(np.sign(rows[:, self.asymmetric]))
        return lifted.astype(dtype, "C", copy=False)

    def _prepared(self, dtype: Any) -> tuple[Floats, Floats]:
        """The panels, and the kernel's settings."""
        if dtype not in self._cache:
            settings = self.weights[None]
            if self.coding is not None:
                caps = np.where(self.coding.is_any(*CATEGORIES), 1, np.inf)
                floors = np.full(len(caps), -np.inf)
                floors[self.asymmetric] = 0
                settings = np.array([self.weights, caps, floors])
            panels = norms.pack(self._lift(self.rows, dtype))
            self._cache[dtype] = panels, settings.astype(dtype)
        return self._cache[dtype]

    def _refuse_disjoint_rows(self, rows: Floats, first_row: int) -> None:
        known = known_cells(rows, self._counted)
        if self.missing:
            lost = ~(known & self._has_values[self._counted]).any(axis=1)
            row, others = int(lost.argmax()) if lost.any() else None, "any"
        else:
            pair = self._suspects.disjoint_from(known)
            row, others = None if pair is None else pair[0], "one"
        if row is not None:
            raise ValueError(
                f"Row {first_row + row} of X has no column in common with {others} of "
                f"the model's rows, so it cannot be placed. {REMEDY}"
            )

    @functools.cached_property
    def _cache(self) -> dict[type, tuple[Floats, Floats]]:
        return {}

    @functools.cached_property
    def _counted(self) -> Bools:
        return self.weights > 0

    @functools.cached_property
    def _has_values(self) -> Any:
        return ~np.isnan(self.rows).all(axis=0)

    @functools.cached_property
    def _fewest_known(self) -> int:
        return int(known_cells(self.rows, self._counted).sum(axis=1).min())

    @functools.cached_property
    def _suspects(self) -> Suspects:
        return suspects_in(Table(self.rows), self._counted)

    def _is_consistent(self) -> bool:
        is_gower = gower_of(self.metric) is not None
        if self.coding is not None:
            categories = self.coding.is_any(*CATEGORIES)
            counts = np.array([len(levels) for levels in self.coding.levels])
            codes = self.rows[:, categories]
            if ((codes < 0) | (codes >= counts[categories])).any():
                return False
        return (
            super()._is_consistent()
            and self.formula.skips_missing
            and is_gower == (self.coding is not None)
            and self.weights.min() >= 0 < self.weights.max()
        )


def column_weights(gower: Gower, table: Table) -> Floats:
    """A weight for each column, of which the largest is 1."""
    weights, given = np.ones(table.d), tuple(gower.weights or ())
    if given and isinstance(given[0], tuple):
        for column, weight in given:
            weights[_position(column, table, "weights")] = weight
    elif len(given) == table.d:
        weights[:] = given
    elif gower.weights is not None:
        raise ValueError(
            f"Gower has {len(given)} weights, and X has {table.d} columns. Give one "
            "for each, or a dict of those that are not 1."
        )
    if not weights.any():
        raise ValueError("Gower's weights are all 0. Give some column a weight.")
    return weights / weights.max()


def _asymmetric(gower: Gower, table: Table) -> Bools:
    chosen, kinds = np.zeros(table.d, bool), coding_of(table).kinds
    for column in gower.asymmetric:
        chosen[at := _position(column, table, "asymmetric")] = True
        if kinds[at] not in ("boolean", "number"):
            raise ValueError(
                f"The asymmetric column {column!r} holds no booleans or numbers, so "
                "nothing says which value is the absence. Convert it to booleans."
            )
    return chosen


def _position(column: str | int, table: Table, option: str) -> int:
    """A number is a position, unless a column has it as its name."""
    names = table.columns or ()
    if names.count(str(column)) == 1:
        return names.index(str(column))
    if isinstance(column, int) and -table.d <= column < table.d:
        return column
    listed = f": {', '.join(map(repr, names[:20]))}" if names else " without names"
    raise ValueError(
        f"Gower's {option} has {column!r}, which is not one of the {table.d} columns "
        f"of X{listed}."
    )


def _extent(table: Table) -> tuple[Floats, Floats]:
    """Each column's least and greatest known value, or 0 if it has none."""

    def of_block(rows: Floats, _: slice) -> Any:
        return np.array([np.fmin.reduce(rows), -np.fmax.reduce(rows)], np.float64)

    low, minus_high = np.nan_to_num(table.reduce(of_block, np.fmin, cost=4 * table.d))
    return low, -minus_high
