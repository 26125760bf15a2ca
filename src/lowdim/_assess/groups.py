"""A value for each row, and the classes that such values make."""

import dataclasses
from collections.abc import Collection
from typing import Any

import numpy as np

from lowdim._core.types import Data, Ints
from lowdim._data.classes import means_unknown, refuse_measurements
from lowdim._data.matching import match_rows
from lowdim._data.variables import Variable, name_of, read_variable, split_variables

# Whole numbers with no more distinct values than this are taken for classes.
FEW_VALUES = 12

# Whole numbers that count up from 0 are taken for classes up to this many.
MOST_CLUSTERS = 60

# The label that a clustering such as HDBSCAN gives to a row of no cluster.
NOISE = "-1"


@dataclasses.dataclass(frozen=True)
class Classes:
    """Row i is of the class names[codes[i]].

    The first classes are the `levels`. Any last one holds the rest: the noise, the
    missing, and the rare.
    """

    title: str | None
    codes: Ints
    levels: list[Any]
    names: list[str]

    @property
    def has_rest(self) -> bool:
        return len(self.names) > len(self.levels)


def read_entries(
    entries: Any, n: int, need: str, what: str = "rows"
) -> tuple[Variable, str | None]:
    """A vector, or a table of one column, and its name. `need` begins a refusal."""
    if isinstance(entries, list | tuple):
        is_column = all(isinstance(each, list) and len(each) == 1 for each in entries)
        # NumPy would take labels that are tuples for the rows of a table.
        entries = np.fromiter((x[0] if is_column else x for x in entries), object)
    title = name_of(entries)
    if (shape := np.shape(entries)) == (n, 1):
        entries = np.asarray(entries) if isinstance(entries, np.matrix) else entries
        ((name, entries),) = split_variables(entries)
        title = None if name == "x0" else name
    elif shape != (n,):
        found = f"shape {shape}" if shape else repr(entries)
        raise ValueError(f"{need} for each of the {n} {what}, not {found}.")
    variable = read_variable(entries)
    if variable.long is not None:  # Such numbers are identifiers, and not amounts.
        variable = variable.as_category()
    return variable, title


def holds_classes(variable: Variable) -> bool:
    """Whether to show values as classes, and not on a scale."""
    if variable.kind != "whole":
        return variable.kind == "category"
    values, sizes = np.unique(variable.values[variable.known], return_counts=True)
    if len(values) <= FEW_VALUES:
        return True
    # A clustering numbers its clusters in turn, and gives each several rows.
    if values[0] == -1:
        return bool(values[-1] < 2 * len(values) <= sizes.sum())
    counts_up = values[0] == 0 and values[-1] == len(values) - 1
    return bool(counts_up and len(values) <= MOST_CLUSTERS and sizes.min() > 1)


def classes_of(
    variable: Variable,
    title: str | None = None,
    most: int | None = None,
    kept: Collection[str] = (),
) -> Classes:
    """At `most` so many classes stay apart: those named in `kept`, then the commonest.

    The noise of a clustering joins the rest, unless it is `kept`.
    """
    variable = variable.as_category()
    count, names = len(variable.levels), list(map(str, variable.levels))
    codes = np.nan_to_num(variable.values, nan=count).astype(np.intp)
    sizes = np.bincount(codes, minlength=count + 1)
    is_noise = means_unknown(variable.levels)
    has_noise = NOISE not in kept and bool(is_noise.any())
    ranked = sorted(
        (code for code in range(count) if not (has_noise and is_noise[code])),
        key=lambda code: (names[code] not in kept, -sizes[code]),
    )
    shown = sorted(ranked[:most])
    renumbered = np.full(count + 1, len(shown))
    renumbered[shown] = range(len(shown))
    parts = {NOISE: has_noise, "other": len(ranked) > len(shown), "missing": sizes[-1]}
    rest = " or ".join(name for name, is_there in parts.items() if is_there)
    return Classes(
        title,
        renumbered[codes],
        [variable.levels[code] for code in shown],
        [names[code] for code in shown] + [rest] * bool(rest),
    )


def read_members(groups: Any, of: Data, n: int) -> dict[Any, Ints]:
    """The rows of each group, by its label. Rows of unknown group are in none."""
    groups = match_rows(groups, of, "groups")
    variable, _ = read_entries(groups, n, "groups must have a label")
    if variable.kind == "date":
        raise ValueError("groups holds dates, and needs labels. Cut them into bins.")
    variable = variable.as_category()
    labels = variable.levels
    refuse_measurements(labels, "groups")
    is_known = ~means_unknown(labels)
    if all(isinstance(label, bool | np.bool_) for label in labels):  # A mask.
        is_known = np.array(labels, bool)
    if not is_known.any():
        raise ValueError("groups puts no row in a group. Label some, or set them True.")
    order = np.argsort(variable.values, kind="stable")
    ends = np.searchsorted(variable.values[order], np.arange(len(labels)), "right")
    parts = zip(labels, np.split(order, ends), is_known, strict=False)
    return {label: rows for label, rows, known in parts if known}


def codes_of(members: dict[Any, Ints], n: int) -> Ints:
    """Each row's group, by position. The code after the last is for rows in none."""
    codes = np.full(n, len(members))
    for code, rows in enumerate(members.values()):
        codes[rows] = code
    return codes
