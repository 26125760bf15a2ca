"""The one reader of a column: a series of any library, an array or a list."""

import datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from lowdim._core.types import Floats
from lowdim._data import frames

# "objects" are text, or a mixture of types that may be a mistake.
Kind: TypeAlias = Literal[
    "number", "whole", "boolean", "date", "duration", "ordered", "category", "objects"
]

NUMERIC = ("number", "whole", "boolean")
NUMBERS = (Real, Decimal, np.bool_)
DAY = np.timedelta64(1, "D")
# float64 holds every whole number up to this.
EXACT_INTEGERS = 2**53


class Column(NamedTuple):
    """`values` has NaN for a missing cell.

    A date is its days since 1970 in UTC, to be shown in `zone`, and a duration its
    days. If there are `levels`, the values are positions among them. Where whole
    numbers are too long for float64, `long` has them as they were given.
    """

    kind: Kind
    values: Floats
    levels: tuple[Any, ...] = ()
    zone: Any = None
    long: np.ndarray | None = None

    def as_category(self) -> "Column":
        """With a level for each distinct value. Whole numbers give levels of `int`."""
        known, codes = ~np.isnan(self.values), self.values.astype(np.float64)
        values = self.values if self.long is None else self.long
        distinct, codes[known] = np.unique(values[known], return_inverse=True)
        levels = distinct.tolist()
        if self.kind == "boolean":
            levels = map(bool, levels)
        elif all(float(level).is_integer() for level in levels):
            levels = map(int, levels)
        return Column("category", codes, tuple(levels))

    def recoded(self, new_values: Any) -> Floats:
        """The values, with a new one for each level."""
        positions = np.nan_to_num(self.values, nan=-1).astype(np.intp)
        return np.append(np.asarray(new_values, np.float64), np.nan)[positions]

    def inferred(self) -> "Column":
        """Under the kind that all the levels share, whatever was declared."""
        levels = self.levels
        if all(isinstance(level, bool | np.bool_) for level in levels):
            return Column("boolean" if levels else "number", self.recoded(levels))
        if isinstance(levels[0], str):  # Spares a look at each of many texts.
            return self._replace(kind="objects")
        if None not in (days := [_in_days(level) for level in levels]):
            is_span = isinstance(levels[0], datetime.timedelta | np.timedelta64)
            zone = getattr(levels[0], "tzinfo", None)
            return Column(
                "duration" if is_span else "date", self.recoded(days), (), zone
            )
        if all(isinstance(level, NUMBERS) for level in levels):
            is_whole = all(isinstance(level, Integral) for level in levels)
            return Column("whole" if is_whole else "number", self.recoded(levels))
        return self._replace(kind="objects")


def read_column(cells: Any, name: str) -> Column:
    """`name` says which it is, as in "Column 'age' of X"."""
    try:
        series = frames.as_series(cells)
        column = _from_array(cells) if series is None else _from_series(series)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"{name} must hold numbers, labels or dates, one to a cell. Drop it, or "
            "spread it over several columns."
        ) from error
    if column.kind == "whole" and np.any(np.abs(column.values) >= EXACT_INTEGERS):
        return column._replace(long=as_cells(cells))
    return column


def as_cells(cells: Any) -> np.ndarray:
    """Labels as an array, each as it was given. A missing one is None or NaN."""
    if (series := frames.as_series(cells)) is not None:
        if declared := _declared(series):
            levels = np.fromiter([*declared.levels, None], object)
            return levels[np.nan_to_num(declared.values, nan=-1).astype(np.intp)]
        # NumPy has no type for these, and would round whole numbers beside a null.
        if "128" in str(series.dtype) or (
            series.dtype.is_integer() and series.null_count()
        ):
            return np.fromiter(series.to_list(), object)
        return series.to_numpy()
    if np.ma.is_masked(cells):
        return np.where(cells.mask, np.array(None), cells.data)
    # NumPy would turn a list of 1 and "1" into one label, and NaN into text.
    return np.asarray(cells, object if isinstance(cells, list | tuple) else None)


def is_missing(label: Any) -> bool:
    # pandas' NA is neither equal nor unequal to itself.
    return label is None or type(label).__name__ == "NAType" or bool(label != label)


def label_of(level: Any) -> str:
    """A label as text. A missing cell turns a column's 1 into 1.0, which must match."""
    is_whole = isinstance(level, float | np.floating) and float(level).is_integer()
    return str(int(level) if is_whole else level)


def _from_series(series: Any) -> Column:
    import narwhals.stable.v2 as nw

    dtype, native = series.dtype, series.to_native()
    if declared := _declared(series):
        return declared
    if dtype.is_numeric() or dtype == nw.Boolean:
        # Arrow refuses a lossy cast of int64, and NumPy has no type for wider integers.
        as_given = dtype in (nw.Int64, nw.UInt64, nw.Float32)
        values = (series if as_given else series.cast(nw.Float64)).to_numpy()
        if dtype.is_integer():
            return Column("whole", values.astype(np.float64))
        return Column("boolean" if dtype == nw.Boolean else "number", values)
    if dtype in (nw.Date, nw.Datetime, nw.Duration):
        zone = getattr(getattr(native, "dtype", None), "tz", None)
        zone = zone or getattr(dtype, "time_zone", None)
        return _from_array(series.to_numpy())._replace(zone=zone)
    if frames.is_pandas(native):
        if native.dtype.kind in "biuf":  # Sparse.
            return _from_array(native.to_numpy())
        return _coded("objects", *native.factorize()).inferred()
    if dtype in (nw.String, nw.Categorical):
        text = series.cast(nw.String)
        column = _among(text, "objects", sorted(text.drop_nulls().unique().to_list()))
        return (
            column.inferred()
            if dtype == nw.String
            else column._replace(kind="category")
        )
    return _from_array(np.fromiter(series.to_list(), object))


def _declared(series: Any) -> Column | None:
    """A column whose type lists its levels. narwhals does not give their order."""
    native = series.to_native()
    if frames.is_instance(getattr(native, "dtype", None), "pandas", "CategoricalDtype"):
        ordered, codes = native.cat.ordered, native.cat.codes.to_numpy()
        return _coded(
            "ordered" if ordered else "category", codes, native.cat.categories
        )
    if frames.is_instance(getattr(native, "type", None), "pyarrow", "DictionaryType"):
        return _from_dictionaries(native)
    if levels := getattr(series.dtype, "categories", None):
        return _among(series, "ordered", list(levels))
    return None


def _from_dictionaries(array: Any) -> Column:
    """Each chunk of an Arrow array has a dictionary of its own, which may hold null."""
    position: dict[Any, int] = {}
    codes = [np.empty(0, np.intp)]
    for chunk in array.chunks:
        own = [
            -1 if is_missing(level) else position.setdefault(level, len(position))
            for level in chunk.dictionary.to_pylist()
        ]
        indices = chunk.indices.cast("int64").fill_null(-1).to_numpy()
        codes.append(np.array([*own, -1])[indices])
    kind: Kind = "ordered" if array.type.ordered else "category"
    return _coded(kind, np.concatenate(codes), position)


def _among(series: Any, kind: Kind, levels: list[str]) -> Column:
    if not levels:
        return Column(kind, np.full(len(series), np.nan))
    codes = series.replace_strict(levels, np.arange(len(levels), dtype=float).tolist())
    return Column(kind, codes.to_numpy(), tuple(levels))


def _from_array(cells: Any) -> Column:
    array = np.asarray(cells)
    if array.dtype.kind in "Mm":
        array = array.astype(np.result_type(array, f"{array.dtype.kind}8[D]"))
        days = (array - np.zeros((), array.dtype)) / DAY
        days[np.ma.getmask(cells)] = np.nan
        return Column("date" if array.dtype.kind == "M" else "duration", days)
    if array.dtype.kind in "biuf":
        values = array.astype(array.dtype if array.dtype == np.float32 else np.float64)
        values[np.ma.getmask(cells)] = np.nan
        kinds: dict[str, Kind] = {"b": "boolean", "f": "number"}
        return Column(kinds.get(array.dtype.kind, "whole"), values)
    entries = as_cells(cells).tolist()
    levels = [level for level in dict.fromkeys(entries) if not is_missing(level)]
    position = {level: at for at, level in enumerate(levels)}
    codes = np.array([position.get(entry, -1) for entry in entries], np.intp)
    return _coded("objects", codes, levels).inferred()


def _coded(kind: Kind, codes: Any, levels: Any) -> Column:
    return Column(kind, np.where(codes < 0, np.nan, codes), tuple(levels))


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
        # pandas' own durations have nanoseconds, which Python's lack.
        return float(np.timedelta64(getattr(level, "asm8", level)) / DAY)
    return None
