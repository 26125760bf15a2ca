"""The labels of rows, in a form that can be saved and opened without pandas."""

import contextlib
import dataclasses
import datetime
import sys
from typing import Annotated, Any, Literal

import numpy as np

from lowdim._core.extras import import_extra
from lowdim._core.records import Record, record
from lowdim._data.frames import is_instance, is_pandas


@record("index_level")
class IndexLevel(Record):
    """Of a categorical level, the `values` are codes into its `categories`.

    Of a level of intervals, they are the left ends, and `right` has the others.
    """

    values: Annotated[np.ndarray, "n"]
    dtype: str
    name: str | None
    categories: "IndexLevel | None" = None
    ordered: bool = False
    right: "IndexLevel | None" = None
    closed: Literal["left", "right", "both", "neither"] = "right"

    def to_pandas(self) -> Any:
        pandas = import_extra("pandas")
        if self.categories is not None:
            kind = pandas.CategoricalDtype(self.categories.to_pandas(), self.ordered)
            return pandas.CategoricalIndex(
                pandas.Categorical.from_codes(self.values, dtype=kind), name=self.name
            )
        if self.dtype == "date":  # A file holds these as text.
            days = [datetime.date.fromisoformat(str(day)) for day in self.values]
            return pandas.Index(days, object, name=self.name)
        level = pandas.Index(self.values, name=self.name, tupleize_cols=False)
        # pandas cannot read every dtype from its name, nor every label from text.
        with contextlib.suppress(TypeError, ValueError, NotImplementedError):
            level = level.astype(self.dtype)
        if self.right is None:
            return level
        ends = level, self.right.to_pandas()
        return pandas.IntervalIndex.from_arrays(*ends, self.closed, self.name)

    def _is_consistent(self) -> bool:
        if self.categories is None:
            return self.right is None or self.right.values.shape == self.values.shape
        codes, count = self.values, len(self.categories.values)
        return codes.dtype.kind == "i" and bool(np.all((codes >= -1) & (codes < count)))


@record("row_labels")
class RowLabels(Record):
    """A pandas index."""

    levels: tuple[IndexLevel, ...]

    @property
    def shape(self) -> tuple[int]:
        return (len(self.levels[0].values),)

    def _is_consistent(self) -> bool:
        return len({len(level.values) for level in self.levels}) == 1

    def to_pandas(self) -> Any:
        pandas = import_extra("pandas")
        levels = [level.to_pandas() for level in self.levels]
        return levels[0] if len(levels) == 1 else pandas.MultiIndex.from_arrays(levels)


def row_labels(frame: Any) -> RowLabels | None:
    if not is_pandas(frame):
        return None
    index = frame.index
    plain = sys.modules["pandas"].RangeIndex(len(index))
    if index.identical(plain):
        return None
    levels = (index.get_level_values(at) for at in range(index.nlevels))
    return RowLabels(levels=tuple(map(_index_level, levels)))


def _index_level(level: Any) -> IndexLevel:
    name = None if level.name is None else str(level.name)
    if level.dtype.name == "category":
        return IndexLevel(
            values=level.codes.copy(),
            dtype="category",
            name=name,
            categories=_index_level(level.categories),
            ordered=bool(level.ordered),
        )
    if is_instance(level, "pandas", "IntervalIndex"):
        left, right = _index_level(level.left), _index_level(level.right)
        return dataclasses.replace(left, name=name, right=right, closed=level.closed)
    if level.dtype == object and {type(day) for day in level} == {datetime.date}:
        return IndexLevel(values=level.to_numpy(copy=True), dtype="date", name=name)
    is_plain = isinstance(level.dtype, np.dtype)
    values = level.to_numpy(None if is_plain else object, copy=True)
    if not is_plain:
        values[level.isna()] = None  # pandas' own NA would be saved as text.
    return IndexLevel(values=values, dtype=str(level.dtype), name=name)
