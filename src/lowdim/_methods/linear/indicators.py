"""A table of categories and numbers as sparse rows, with a column for each level."""

import dataclasses
import functools
import itertools
from typing import Annotated, Any, Literal

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.records import HOLDS_NAN, Record, record
from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Data, Floats, Ints
from lowdim._core.warnings import warn
from lowdim._data.columns import label_of
from lowdim._data.mixed import CATEGORIES, UNKNOWN_LEVEL, Coding, MixedTable, coding_of
from lowdim._data.table import Table
from lowdim._methods.base.novelty import Residual, Scorer
from lowdim._methods.base.placer import Blocking, Placer
from lowdim._methods.linear.placer import Linear

# The name of the level of a missing cell.
MISSING = "NaN"

# Each column takes a few NumPy calls, which shorter blocks would not repay.
LEAST_BLOCK = 4096


@record("indicators")
class Indicators(Record):
    """Column j of the table becomes `widths[j]` columns, of which a row fills one.

    A number is standardised. A level's indicator is divided by the root of its share.
    `levels` has the value in the table that each new column stands for, in rising
    order, with NaN last. A number's entry there is its mean. `counts` are how many rows
    have each level, and are None in a model of an early format.
    """

    coding: Annotated[Coding, "d"]
    is_category: Annotated[np.ndarray, "d"]
    widths: Annotated[Ints, "d"]
    levels: Annotated[Floats, "c", HOLDS_NAN]
    factors: Annotated[Floats, "c"]
    counts: Annotated[Ints | None, "l"]

    @classmethod
    def of(cls, table: Table, masses: Floats, is_category: Bools) -> "Indicators":
        """The masses add up to 1. A level that has none is left out."""
        parts = [
            _levels(column, masses) if categorical else _moments(column, masses)
            for column, categorical in zip(_by_column(table), is_category, strict=True)
        ]
        levels, spreads, counts = (
            np.concatenate(own) for own in zip(*parts, strict=True)
        )
        return cls(
            coding=coding_of(table),
            is_category=is_category,
            widths=np.array([len(own) for own, *_ in parts]),
            levels=levels,
            factors=1 / np.where(spreads > 0, spreads, np.inf),
            counts=counts,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.widths), len(self.levels)

    @property
    def is_level(self) -> Bools:
        return self.is_category.repeat(self.widths)

    def names(self, columns: tuple[str, ...] | None) -> tuple[str, ...]:
        names = columns or [f"x{at}" for at in range(len(self.widths))]
        return tuple(
            f"{name}={self._label(at, level)}" if self.is_category[at] else name
            for at, name in enumerate(names)
            for level in self._own_levels[at].tolist()
        )

    def recode(self, rows: Floats) -> csr_array:
        """A missing number is at the mean. A level that the fit never saw gives 0."""
        (n, d), starts = rows.shape, self.widths.cumsum() - self.widths
        index = np.int32 if n * d < 2**31 else np.int64
        places, values = np.empty((n, d), index), np.empty((n, d))

        def fill(block: slice) -> None:
            for at, levels in enumerate(self._own_levels):
                column = rows[block, at]
                if self.is_category[at]:
                    positions, entries = _positions(column, levels)
                else:
                    positions = np.zeros(1, np.intp)
                    entries = np.nan_to_num(column - levels)
                places[block, at] = positions = positions + starts[at]
                values[block, at] = entries * self.factors.take(positions)

        each(fill, spans(n, 30 * d, LEAST_BLOCK))
        parts = values.ravel(), places.ravel(), np.arange(n + 1, dtype=index) * d
        return csr_array(parts, shape=(n, len(self.levels)))

    def unseen(self, rows: Floats) -> Bools:
        """Which cells hold a level that the fit never saw."""
        unseen = np.zeros(rows.shape, bool)
        for at in np.flatnonzero(self.is_category):
            unseen[:, at] = ~_positions(rows[:, at], self._own_levels[at])[1]
        return unseen

    @functools.cached_property
    def _own_levels(self) -> list[Floats]:
        return np.split(self.levels, self.widths.cumsum()[:-1])

    def _label(self, at: int, level: float) -> str:
        if level != level:
            return MISSING
        if self.coding.kinds[at] in CATEGORIES:
            return self.coding.levels[at][int(level)]
        if self.coding.kinds[at] == "date":
            moment = np.datetime64(round(level * 86_400), "s")
            return str(moment).removesuffix("T00:00:00")
        return label_of(bool(level) if self.coding.kinds[at] == "boolean" else level)

    def _is_consistent(self) -> bool:
        fits = self.widths.min(initial=1) > 0 and self.widths.sum() == len(self.levels)
        if not (fits and self.is_category.dtype == bool):
            return False
        return self.counts is None or len(self.counts) == self.is_level.sum()


@record("by_indicators")
class ByIndicators(Placer):
    """A linear map of a row's indicators.

    A row's "profile" is their mean over the levels that are known to the fit.
    """

    indicators: Annotated[Indicators, "d c"]
    linear: Annotated[Linear, "c p"]
    form: Literal["profile", "sum"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.indicators.shape[0], self.linear.shape[1]

    @property
    def cost(self) -> float:
        return self.shape[0] * (30 + self.shape[1])

    def blocking(self, table: Table) -> Blocking:
        return Blocking(self.cost, least=LEAST_BLOCK)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        table = self.indicators.coding.read(X, columns)
        if not (table.n and self.indicators.is_category.any()):
            return table
        unseen = table.map(self.indicators.unseen, **self.blocking(table)._asdict())
        if unseen.any():
            row, at = divmod(int(unseen.argmax()), table.d)
            warn(
                f"X has a level that the fit never saw in {unseen.sum():,} of its "
                f"cells, first at row {row}, column "
                f"{repr(columns[at]) if columns else at}. Such rows are placed by "
                "their other columns."
            )
        return table

    def as_seen(self, rows: Any) -> Any:
        recoded = self.indicators.recode(rows)
        if self.form == "profile":
            cells = recoded.data.reshape(rows.shape)
            cells *= (rows.shape[1] / np.count_nonzero(cells, axis=1).clip(1))[:, None]
        return recoded

    def place(self, rows: Any) -> Floats:
        return self.linear.place(self.as_seen(rows))

    def restore(self, points: Floats) -> Floats:
        return self.linear.restore(points)

    def restore_all(self, table: Table) -> Floats:
        if self.indicators.is_category.any() or not self.indicators.coding.is_numeric:
            raise ValueError(
                "This map was fitted to categories or dates, so it has no features to "
                "map back to. Look up the rows, or the levels, that lie nearest on it."
            )
        factors = self.indicators.factors
        offsets = super().restore_all(table) / np.where(factors, factors, np.inf)
        return table.cast(self.indicators.levels + offsets)

    def scorer(self, units: Floats | None) -> Scorer:
        return _OfIndicators(self, None, self.shape[1] + 1, self.linear.decoder)


class _OfIndicators(Residual):
    """An unseen level adds the length of a whole row, and that of the rarest level."""

    placer: ByIndicators

    def lengths(self, rows: Any, places: Floats | None) -> Floats:
        indicators = self.placer.indicators
        factors = indicators.factors * indicators.is_level
        far = np.sqrt(self.placer.linear.mean @ factors) + factors.max()
        count = indicators.unseen(rows).sum(axis=1)
        return np.hypot(super().lengths(rows, places), far * np.sqrt(count))


def require_in_memory(table: Table) -> None:
    if not table.in_memory:
        raise TypeError("X is a Dask array, and this needs it whole. Pass X.compute().")


def without_unused_levels(table: Table, counted: Bools) -> Table:
    """The table, with no trace of a level that none of the `counted` rows has."""
    coding, values = coding_of(table), table.values
    levels = list(coding.levels)
    for at in np.flatnonzero(coding.is_any(*CATEGORIES)):
        known = ~np.isnan(values[:, at])
        codes = values[known, at].astype(np.intp)
        used = np.bincount(codes[counted[known]], minlength=len(levels[at])) > 0
        if not used.all():
            values = values.copy("K") if values is table.values else values
            values[known, at] = np.where(used, used.cumsum() - 1, UNKNOWN_LEVEL)[codes]
            levels[at] = tuple(itertools.compress(levels[at], used))
    if values is table.values:
        return table
    coding = dataclasses.replace(coding, levels=tuple(levels))
    return MixedTable(values, table.columns, table.index, coding=coding)


def _by_column(table: Table) -> Floats:
    return np.ascontiguousarray(table.values.T, table.dtype)


def _levels(column: Floats, masses: Floats) -> tuple[Floats, Floats, Ints]:
    """The values that occur, the roots of their shares, and their counts."""
    codes, fits = _as_codes(column, len(column))
    if fits.all():  # Counting spares a sort.
        shares = np.bincount(codes, masses)
        levels = np.arange(len(shares), dtype=np.float64)
    else:
        levels, codes = np.unique(column.astype(np.float64), return_inverse=True)
        shares = np.bincount(codes, masses)
    used, counts = shares > 0, np.bincount(codes[masses > 0], minlength=len(shares))
    return levels[used], np.sqrt(shares[used]), counts[used]


def _moments(column: Floats, masses: Floats) -> tuple[Floats, Floats, Ints]:
    """The mean and the population deviation, with missing numbers at the mean."""
    known, no_counts = (column == column) & (masses > 0), np.zeros(0, np.intp)
    if not known.any():
        return np.zeros(1), np.zeros(1), no_counts
    values, weights = column[known].astype(np.float64), masses[known]
    mean = values[:1] + np.average(values - values[0], weights=weights)
    spread = np.sqrt([weights @ (values - mean) ** 2])
    return mean, np.where(is_rounding(spread, mean, column.dtype), 0, spread), no_counts


def _as_codes(column: Floats, limit: int) -> tuple[Ints, Bools]:
    """The cells as whole numbers from 0 to the limit, and which were so already."""
    codes = np.fmin(np.fmax(column, 0), limit).astype(np.intp)
    return codes, codes == column


def _positions(column: Floats, levels: Floats) -> tuple[Ints, Bools]:
    """Where each cell is among the levels, and whether it is there at all."""
    codes, found = _as_codes(column, len(levels) - 1)
    if found.all() and np.array_equal(levels, np.arange(len(levels))):
        return codes, found
    codes = np.searchsorted(levels, column).clip(max=len(levels) - 1)
    nearest = levels[codes]
    return codes, (nearest == column) | (np.isnan(nearest) & np.isnan(column))
