"""Something known of each row from outside the map: a number, a date or a category."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import issparse

from lowdim._core.types import Bools, Data, Floats
from lowdim._data import frames
from lowdim._data.columns import Column, read_column


class Variable(NamedTuple):
    """`values` has NaN for a missing entry.

    A date is its days since 1970 in UTC, to be shown in `zone`, and a duration its
    days. A category is its position among the `levels`, each of which occurs.
    `long` is as in `Column`.
    """

    kind: Literal["number", "whole", "date", "category"]
    values: Floats
    levels: tuple[Any, ...] = ()
    zone: Any = None
    long: np.ndarray | None = None

    @property
    def known(self) -> Bools:
        return ~np.isnan(self.values)

    def as_category(self) -> "Variable":
        if self.kind == "category":
            return self
        column = Column(self.kind, self.values, long=self.long).as_category()
        return Variable("category", column.values, column.levels)


def split_variables(variables: Data) -> list[tuple[str, Any]]:
    """The name and the entries of each column of a table, or of a lone variable."""
    if frames.is_instance(variables, "lowdim", "Projection"):
        variables = variables.to_frame()
    if isinstance(variables, Mapping):
        return [(str(name), column) for name, column in variables.items()]
    if frames.is_frame(variables := frames.native_table(variables, "variables")):
        names = frames.column_names(variables)
        return list(zip(names, frames.columns_of(variables), strict=True))
    if issparse(variables):
        variables = variables.toarray()
    if frames.as_series(variables) is None and np.ndim(variables) == 2:
        is_nested = isinstance(variables, list | tuple)  # It may mix text and numbers.
        table = np.asanyarray(variables, object if is_nested else None)
        return [(f"x{at}", column) for at, column in enumerate(table.T)]
    return [(name_of(variables) or "x0", variables)]


def name_of(entries: Any) -> str | None:
    name = getattr(entries, "name", None)
    return None if name is None else str(name) or None


def read_variable(entries: Any) -> Variable:
    """From a list, an array or a series, of one dimension, or from a Clustering."""
    if frames.is_clustering(entries):
        return read_variable(entries.labels).as_category()
    kind, values, levels, zone, long = column = read_column(entries, "A variable")
    if kind == "number" or kind == "whole" or kind == "date":
        return Variable(kind, values.copy(), zone=zone, long=long)
    if kind == "duration":
        return Variable("number", values)
    column = column._replace(levels=levels or (False, True))
    occurring = np.flatnonzero(
        np.bincount(values[values >= 0].astype(np.intp))
    ).tolist()
    if kind == "objects":
        occurring.sort(key=lambda at: str(levels[at]))
    codes = np.zeros(len(column.levels))
    codes[occurring] = np.arange(len(occurring))
    kept = tuple(column.levels[at] for at in occurring)
    return Variable("category", column.recoded(codes), kept)
