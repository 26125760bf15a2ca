"""A table of numbers, categories and dates, as a Table of numbers and NaN."""

import dataclasses
import datetime
import re
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from lowdim._core.records import Record, record
from lowdim._core.types import Bools, Data, Floats
from lowdim._core.warnings import warn
from lowdim._data import frames
from lowdim._data.columns import NUMBERS, Column, label_of, read_column
from lowdim._data.labels import row_labels
from lowdim._data.rows import read_table, refuse_rounded_integers
from lowdim._data.table import Table

# The position of a level that the fit never met: far from all, ordered ones too.
UNKNOWN_LEVEL = -1e9

Kind: TypeAlias = Literal["number", "boolean", "date", "ordered", "category"]
CATEGORIES = ("ordered", "category")
# Gower's distance tells fewer kinds apart than the reader does.
KINDS: dict[str, Any] = {"whole": "number", "duration": "date"}

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
NUMBER_OR_DATE = re.compile(
    r"[-+]?[\d.,]*\d([eE][-+]?\d+)?%?|\d{1,4}([-/.]\d{1,2}[-/.])\d{1,4}([ T].*)?"
)


@record("coding")
class Coding(Record):
    """The kind of each training column, and the names of a category's levels."""

    kinds: Annotated[tuple[Kind, ...], "d"]
    levels: Annotated[tuple[tuple[str, ...], ...], "d"]

    @property
    def shape(self) -> tuple[int]:
        return (len(self.kinds),)

    def is_any(self, *kinds: str) -> Bools:
        return np.isin(self.kinds, kinds)

    @property
    def is_numeric(self) -> bool:
        return bool(self.is_any("number", "boolean").all())

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        """New rows, in the training table's numbers."""
        d, X = len(self.kinds), frames.native_table(X, "X")
        X = frames.from_record(X, columns, "X")
        if frames.is_frame(X) and columns is not None:
            X = frames.match_columns(X, columns, "X")
        cells = _cells_by_column(X, always=not self.is_numeric)
        if cells is None and not self.is_numeric and np.ndim(X) == 2:
            raise TypeError(
                "This model was fitted to categories or dates, so X must be a "
                f"DataFrame, not {type(X).__name__}."
            )
        if cells is None:
            return read_table(X, min_rows=0, missing=True, columns=columns, width=d)
        if len(cells) != d:  # Refused by the gate, in its own words.
            read_table(np.empty((0, len(cells))), min_rows=0, width=d)
        names = _names(X, d)
        values = [
            self._recode(at, read_column(cells[at], names[at]), names[at])
            for at in range(d)
        ]
        return _table_of(X, values, min_rows=0)

    def _recode(self, at: int, column: Column, name: str) -> Floats:
        kind = self.kinds[at]
        if np.isnan(column.values).all():  # Its type is then only a default.
            return column.values
        if kind in CATEGORIES:
            column = column if column.levels else column.as_category()
            known = {label: code for code, label in enumerate(self.levels[at])}
            labels = map(label_of, column.levels)
            return column.recoded([known.get(x, UNKNOWN_LEVEL) for x in labels])
        column = _settled(
            _as_dates(column.inferred()) if column.levels else column, name
        )
        if column.kind in CATEGORIES or (column.kind == "date") != (kind == "date"):
            raise TypeError(
                f"{name} held {kind}s at the fit, and now holds "
                f"{'labels' if column.levels else f'{column.kind}s'}. Convert it."
            )
        return column.values


@dataclasses.dataclass(frozen=True)
class MixedTable(Table):
    coding: Coding | None = None


def read_mixed(X: Data, *, codes: bool = False, raw: bool = False) -> Table:
    """Training rows, whose `coding_of` says what their numbers stand for.

    With `codes`, numbers only name levels, so those that float64 would merge are read
    as categories. So they are in a `raw` table, whose text may also hold ISO dates.
    """
    X = frames.native_table(X, "X")
    cells = _cells_by_column(
        X, always=codes and getattr(X, "dtype", "") in ("i8", "u8")
    )
    if not cells:
        return read_table(X, missing=True)
    names = _names(X, len(cells))
    columns = list(map(read_column, cells, names))
    columns = list(map(_settled, map(_as_dates, columns) if raw else columns, names))
    if codes := codes or raw:
        columns = [own if own.long is None else own.as_category() for own in columns]
    coding = Coding(
        kinds=tuple(KINDS.get(column.kind, column.kind) for column in columns),
        levels=tuple(tuple(map(label_of, column.levels)) for column in columns),
    )
    table = _table_of(X, [column.values for column in columns], min_rows=2)
    if not codes:
        refuse_rounded_integers(X, table, "X")
    return MixedTable(table.values, table.columns, table.index, coding=coding)


def coding_of(table: Table) -> Coding:
    if isinstance(table, MixedTable) and table.coding is not None:
        return table.coding
    kind: Kind = "boolean" if table.values.dtype.kind == "b" else "number"
    return Coding(kinds=(kind,) * table.d, levels=((),) * table.d)


def _cells_by_column(X: Data, always: bool = False) -> list[Any] | None:
    """None for what is left to the gate: an array of numbers, or no table at all."""
    if frames.is_frame(X):
        return frames.columns_of(X)
    if isinstance(X, list | tuple):
        X = np.array(X, object)  # NumPy would turn numbers among text into text.
    is_table = isinstance(X, np.ndarray) and X.ndim == 2 and not np.ma.is_masked(X)
    if is_table and (always or X.dtype.kind in "OSUTMm"):
        return list(np.asarray(X).T)
    return None


def _names(X: Data, d: int) -> list[str]:
    names = frames.column_names(X) if frames.is_frame(X) else range(d)
    return [f"Column {name!r} of X" for name in names]


def _as_dates(column: Column) -> Column:
    """Text that is all ISO 8601 dates, as a CSV reader leaves them, becomes dates."""
    try:
        if column.kind == "objects" and all(map(ISO_DATE.match, column.levels)):
            dates = tuple(map(datetime.datetime.fromisoformat, column.levels))
            return column._replace(levels=dates).inferred()
    except (TypeError, ValueError):  # Some cell is not text, or is no date after all.
        pass
    return column


def _settled(column: Column, name: str) -> Column:
    """Under one of Gower's kinds. Text is a category, with its levels sorted."""
    if column.kind != "objects":
        return column._replace(kind=KINDS.get(column.kind, column.kind))
    levels = column.levels
    if any(isinstance(level, complex) for level in levels):
        raise TypeError(f"{name} holds complex numbers. Make them real.")
    if any(isinstance(level, NUMBERS) for level in levels):
        other = next(level for level in levels if not isinstance(level, NUMBERS))
        raise TypeError(
            f"{name} holds both numbers and {other!r}. If that marks a missing value, "
            "replace it with NaN. If all are labels, make the column categorical."
        )
    labels = [label_of(level) for level in levels]
    _doubt_labels(labels, name)
    ordered, positions = np.unique(np.array(labels, object), return_inverse=True)
    return Column("category", column.recoded(positions), tuple(ordered))


def _doubt_labels(labels: list[str], name: str) -> None:
    """A CSV reader leaves dates as text, and numbers too if one cell is odd."""
    some = labels[:200]
    alike = [label for label in some if NUMBER_OR_DATE.fullmatch(label.strip())]
    # A few whole numbers are more likely codes.
    telling = [label for label in alike if len(alike) > 12 or not label.isdecimal()]
    if telling and 2 * len(alike) > len(some):
        warn(
            f"{name} holds numbers or dates as text, such as "
            f"{telling[0]!r}, so they are only equal or unequal. Convert them, or if "
            "they are labels make the column categorical."
        )


def _table_of(X: Data, columns: list[Floats], min_rows: int) -> Table:
    is_frame = frames.is_frame(X)
    dtype = frames.precision_of(X) if is_frame else np.float64
    values = np.array(columns, dtype)
    table = read_table(values.T, min_rows=min_rows, missing=True)
    if not is_frame:
        return table
    return Table(table.values, frames.column_names(X), row_labels(X))
