"""One column of a mixed table, from pandas, polars or NumPy, as numbers."""

import datetime
import re
import sys
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from lowdim._input import frames
from lowdim._input.classes import is_missing
from lowdim._runtime.types import Floats
from lowdim._runtime.warnings import warn

Kind: TypeAlias = Literal["number", "boolean", "date", "ordered", "category"]

NUMBERS = (Real, Decimal, np.bool_)
NUMBER_OR_DATE = re.compile(
    r"[-+]?[\d.,]*\d([eE][-+]?\d+)?%?|\d{1,4}([-/.]\d{1,2}[-/.])\d{1,4}([ T].*)?"
)
DAY = np.timedelta64(1, "D")


class Column(NamedTuple):
    """`values` has NaN for a gap. Dates are days since 1970, and durations days.

    If there are `levels`, the values are positions among them. A column of Python
    objects has no kind until it is `settled`.
    """

    kind: Kind | None
    values: Floats
    levels: tuple[Any, ...] = ()

    def recoded(self, new_values: Any) -> Floats:
        """The values, with a new one for each level."""
        positions = np.nan_to_num(self.values, nan=-1).astype(np.intp)
        return np.append(np.asarray(new_values, np.float64), np.nan)[positions]


def read_column(cells: Any, name: str) -> Column:
    if frames.is_instance(cells, "pandas", "Series"):
        return _from_pandas(cells, name)
    if frames.is_instance(cells, "polars", "Series"):
        return _from_polars(cells, name)
    return _from_numpy(cells, name)


def settled(column: Column, name: str) -> Column:
    """The column under the kind that all its objects share. Text is a category."""
    kind, levels = column.kind, column.levels
    if kind is not None:
        return column
    numbers = [level for level in levels if isinstance(level, NUMBERS)]
    if len(numbers) == len(levels):
        is_boolean = all(isinstance(level, bool | np.bool_) for level in levels)
        kind = "boolean" if levels and is_boolean else "number"
        return Column(kind, column.recoded([float(level) for level in levels]))
    if None not in (days := [_in_days(level) for level in levels]):
        return Column("date", column.recoded(days))
    if any(isinstance(level, complex) for level in levels):
        raise TypeError(f"Column {name} of X holds complex numbers. Make them real.")
    if numbers:
        other = next(level for level in levels if not isinstance(level, NUMBERS))
        raise TypeError(
            f"Column {name} of X holds both numbers and {other!r}. If that marks a "
            "gap, replace it with NaN. If all are labels, make the column categorical."
        )
    labels = [label_of(level) for level in levels]
    _doubt_labels(labels, name)
    ordered, positions = np.unique(np.array(labels, object), return_inverse=True)
    return Column("category", column.recoded(positions), tuple(ordered))


def label_of(level: Any) -> str:
    """A category's name. A gap turns a column's 1 into 1.0, which must still match."""
    is_whole = isinstance(level, float | np.floating) and float(level).is_integer()
    return str(int(level) if is_whole else level)


def _from_pandas(series: Any, name: str) -> Column:
    dtype = series.dtype
    if dtype.name == "category":
        kind: Kind = "ordered" if dtype.ordered else "category"
        return _coded(kind, series.cat.codes.to_numpy(), dtype.categories)
    if dtype.kind in "biuf":
        values = series.to_numpy(np.float64, na_value=np.nan)
        return Column("boolean" if dtype.kind == "b" else "number", values)
    if dtype.kind in "Mm":
        plain = np.dtype(f"{dtype.kind}8[us]")
        return _from_numpy(series.to_numpy(plain, na_value=plain.type("NaT")), name)
    try:
        return _coded(None, *series.factorize())
    except TypeError as error:
        raise _not_plain(name) from error


def _from_polars(series: Any, name: str) -> Column:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype.is_numeric() or dtype in (polars.Boolean, polars.Null):
        values = series.cast(polars.Float64).to_numpy()
        return Column("boolean" if dtype == polars.Boolean else "number", values)
    if dtype in (polars.Date, polars.Datetime, polars.Duration):
        return _from_numpy(series.to_numpy(), name)
    if dtype not in (polars.Enum, polars.Categorical, polars.String):
        return _from_numpy(np.fromiter(series, object), name)
    kind: Kind | None = "ordered"
    if dtype != polars.Enum:
        kind, text = None if dtype == polars.String else "category", series.cast(str)
        series = text.cast(polars.Enum(text.drop_nulls().unique().sort()))
    codes = series.to_physical().cast(polars.Float64).to_numpy()
    return Column(kind, codes, tuple(series.dtype.categories))


def _from_numpy(cells: Any, name: str) -> Column:
    if cells.dtype.kind in "biuf":
        kind: Kind = "boolean" if cells.dtype.kind == "b" else "number"
        return Column(kind, cells.astype(np.float64))
    if cells.dtype.kind in "Mm":
        cells = cells.astype(np.result_type(cells, f"{cells.dtype.kind}8[D]"))
        return Column("date", (cells - np.zeros((), cells.dtype)) / DAY)
    position: dict[Any, int] = {}
    try:
        codes = [
            -1 if is_missing(cell) else position.setdefault(cell, len(position))
            for cell in cells.tolist()
        ]
    except (TypeError, ValueError) as error:
        raise _not_plain(name) from error
    return _coded(None, np.array(codes), position)


def _coded(kind: Kind | None, codes: Any, levels: Any) -> Column:
    return Column(kind, np.where(codes < 0, np.nan, codes), tuple(levels))


def _doubt_labels(labels: list[str], name: str) -> None:
    """A CSV reader leaves dates as text, and numbers too if one cell is odd."""
    some = labels[:200]
    alike = [label for label in some if NUMBER_OR_DATE.fullmatch(label.strip())]
    # A few whole numbers are more likely codes.
    telling = [label for label in alike if len(alike) > 12 or not label.isdecimal()]
    if telling and 2 * len(alike) > len(some):
        warn(
            f"Column {name} of X holds numbers or dates as text, such as "
            f"{telling[0]!r}, so they are only equal or unequal. Convert them, or if "
            "they are labels make the column categorical."
        )


def _in_days(level: Any) -> float | None:
    """A date, a time of day, a duration or a pandas period. None for anything else."""
    level = level.start_time if hasattr(level, "start_time") else level
    if isinstance(level, datetime.datetime) and level.tzinfo:
        level = level.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(level, datetime.time):
        level = datetime.datetime.combine(datetime.date(1970, 1, 1), level, None)
    if isinstance(level, datetime.date | np.datetime64):
        level = np.array(level, "M8[us]") - np.datetime64(0, "us")
    if isinstance(level, datetime.timedelta | np.timedelta64):
        return float(np.timedelta64(level, "us") / DAY)
    return None


def _not_plain(name: str) -> TypeError:
    return TypeError(
        f"Column {name} of X must hold numbers, labels or dates, one to a cell. "
        "Drop it, or spread it over several columns."
    )
