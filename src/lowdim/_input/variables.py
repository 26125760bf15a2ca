"""Something known of each row from outside the map: a number, a date or a category."""

import datetime
from collections.abc import Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import issparse

from lowdim._input import frames
from lowdim._input.classes import is_missing
from lowdim._runtime.types import Bools, Data, Floats

DAY = np.timedelta64(1, "D")


class Variable(NamedTuple):
    """`values` has NaN for a missing entry.

    A date is its days since 1970 in UTC, to be shown in `zone`, and a duration its
    days. A category is its position among the `levels`, each of which occurs.
    """

    kind: Literal["number", "whole", "date", "category"]
    values: Floats
    levels: tuple[Any, ...] = ()
    zone: Any = None

    @property
    def known(self) -> Bools:
        return ~np.isnan(self.values)

    def as_category(self) -> "Variable":
        if self.kind == "category":
            return self
        known, codes = self.known, self.values.copy()
        levels, codes[known] = np.unique(self.values[known], return_inverse=True)
        as_given = int if self.kind == "whole" else float
        return Variable("category", codes, tuple(map(as_given, levels)))


def split_variables(variables: Data) -> list[tuple[str, Any]]:
    """The name and the entries of each column of a table, or of a lone variable."""
    if frames.is_instance(variables, "lowdim", "Projection"):
        variables = variables.to_frame()
    if frames.is_instance(variables, "polars", "DataFrame"):
        variables = variables.to_dict()
    if isinstance(variables, Mapping) or frames.is_frame(variables):
        return [(str(name), column) for name, column in variables.items()]
    if issparse(variables):
        variables = variables.toarray()
    if np.ndim(variables) == 2:
        is_nested = isinstance(variables, list | tuple)  # It may mix text and numbers.
        table = np.asanyarray(variables, object if is_nested else None)
        return [(f"x{at}", column) for at, column in enumerate(table.T)]
    return [(name_of(variables) or "x0", variables)]


def name_of(entries: Any) -> str | None:
    name = getattr(entries, "name", None)
    return None if name is None else str(name) or None


def read_variable(entries: Any) -> Variable:
    """From a list, an array, or a pandas or polars Series, of one dimension."""
    dtype = getattr(entries, "dtype", None)
    if hasattr(declared := getattr(dtype, "categories", ()), "to_list"):
        return _category(_as_list(entries), declared.to_list())
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    array = np.asarray(entries, None if zone is None else "datetime64[us]")
    if array.dtype.kind == "M":
        days = (array.astype("datetime64[us]") - np.datetime64("1970")) / DAY
        return Variable("date", days, zone=zone)
    if array.dtype.kind == "m":
        return Variable("number", array / DAY)
    if array.dtype.kind in "iuf":
        # NumPy reads a frame's integers as floats if some are missing.
        is_whole = array.dtype.kind != "f" or "int" in str(dtype).lower()
        values: Floats = array.astype(
            array.dtype if array.dtype == np.float32 else float
        )
        values[np.ma.getmask(entries)] = np.nan
        return Variable("whole" if is_whole else "number", values)
    return _of_objects(_as_list(entries))


def _of_objects(entries: list[Any]) -> Variable:
    present = [each for each in dict.fromkeys(entries) if not is_missing(each)]
    types = set(map(type, present))

    def all_are(kind: Any) -> bool:
        return bool(types) and all(issubclass(each, kind) for each in types)

    def converted(convert: Any) -> Floats:
        return np.array([np.nan if is_missing(x) else convert(x) for x in entries])

    if all_are(Real | Decimal) and not all_are(bool):
        return Variable("whole" if all_are(Integral) else "number", converted(float))
    if all_are(datetime.date):
        zone = getattr(present[0], "tzinfo", None)
        return Variable("date", converted(_days), zone=zone)
    return _category(entries, sorted(present, key=str))


def _category(entries: list[Any], order: list[Any]) -> Variable:
    occurring = set(entries)
    levels = tuple(level for level in order if level in occurring)
    code_of = {level: code for code, level in enumerate(levels)}
    codes = np.array([code_of.get(each, np.nan) for each in entries], np.float64)
    return Variable("category", codes, levels)


def _days(date: datetime.date) -> float:
    if not isinstance(date, datetime.datetime):
        date = datetime.datetime.combine(date, datetime.time())
    return date.replace(tzinfo=date.tzinfo or datetime.UTC).timestamp() / 86_400


def _as_list(entries: Any) -> list[Any]:
    if frames.is_instance(entries, "polars", "Series"):
        return entries.to_list()
    return entries.tolist() if hasattr(entries, "tolist") else list(entries)
