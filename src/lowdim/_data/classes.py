"""Class labels of any kind, as numbers."""

from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lowdim._core.types import Bools, Data, Ints
from lowdim._data import frames
from lowdim._data.columns import as_cells, is_missing
from lowdim._data.matching import Cover, row_order
from lowdim._data.table import Table

# Fractions may name a few classes, as doses do. More are a measurement.
MOST_FRACTIONS = 20


class Labels(NamedTuple):
    """Row i is of classes[codes[i]]. The classes are sorted."""

    classes: np.ndarray
    codes: Ints


def read_labels(y: Data, table: Table) -> Labels:
    """Check that y sorts the table's rows into two classes or more."""
    classes, codes = _classes_of(label_vector(y, table))
    missing = np.fromiter(map(is_missing, classes), bool)[codes]
    if missing.any():
        raise ValueError(
            f"y has a missing label at row {missing.argmax()}. Drop that row, or give "
            "it a class."
        )
    if len(classes) < 2:
        raise ValueError(
            f"y holds only one class, {classes[0]}. Give rows of two classes or more."
        )
    if len(classes) == table.n:
        raise ValueError(
            "Every row has a class of its own, so there is no spread within classes. "
            "If y is a measurement, cut it into bins."
        )
    return Labels(classes, codes.astype(np.intp, copy=False))


def read_partial_classes(y: Data, table: Table) -> Labels:
    """As `read_labels`, with the code −1 for a row whose class is unknown."""
    classes, codes = _classes_of(label_vector(y, table, partial=True))
    known = ~np.fromiter(map(is_missing, classes), bool)
    refuse_measurements(classes[known], "y")
    known[known] = ~means_unknown(classes[known])
    if known.sum() == table.n:
        raise ValueError(
            "Every row has a class of its own. If y is a measurement, cut it into bins."
        )
    return Labels(classes[known], np.where(known, np.cumsum(known) - 1, -1)[codes])


def means_unknown(labels: Iterable[Any]) -> Bools:
    """Which of these distinct labels, if any, is the −1 that marks a row of no class.

    Clusterings and scikit-learn use −1 so. It is a class like any other where another
    label is negative, or where the only other label is 1. Its text counts as itself.
    """
    numbers = np.array([_as_number(label) for label in labels])
    others = numbers[numbers != -1]
    is_class = np.any(others < 0) or others.tolist() == [1]
    return (numbers == -1) & (not is_class)


def refuse_measurements(labels: Collection[Any], name: str) -> None:
    """`labels` are distinct, and none is missing."""
    if len(labels) > MOST_FRACTIONS and all(isinstance(x, Real) for x in labels):
        for label in labels:
            if not float(label).is_integer():
                raise ValueError(
                    f"{name} holds continuous values, such as {label:g}, and not "
                    "classes. Cut them into bins first."
                )


def _as_number(label: Any) -> float:
    try:
        return float(label)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _classes_of(values: np.ndarray) -> tuple[np.ndarray, Ints]:
    if values.dtype.kind in "OT":
        return _factorize(values.tolist())
    if values.dtype.kind in "iu" and 0 <= values.min() <= values.max() < len(values):
        present = np.bincount(values.astype(np.intp, copy=False)) > 0  # Spares a sort.
        codes = (np.cumsum(present) - 1)[values]
        return np.flatnonzero(present).astype(values.dtype), codes
    return np.unique(values, return_inverse=True)


def label_vector(y: Data, table: Table, *, partial: bool = False) -> np.ndarray:
    """y as an array, with a label for each of the table's rows.

    With `partial`, a labelled y of another length gives None to the rows that it lacks.
    """
    y, n = frames.native_table(y, "y"), table.n
    if y is None:
        raise ValueError("y is None, but this needs a class label for each row of X.")
    is_column = frames.is_frame(y) and y.shape[1] == 1
    values = as_cells(frames.columns_of(y)[0] if is_column else y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        remedy = "Pass one column." if values.ndim else "To set p, write p=."
        raise ValueError(
            f"y needs one label for each row, but has shape {values.shape}. {remedy}"
        )
    cover: Cover = "some" if partial and len(values) != n else "all"
    if (order := row_order(y, table, "y", cover)) is not None:
        values = (values if order.min() >= 0 else np.append(values, [None]))[order]
    if len(values) != n:
        raise ValueError(
            f"y has {len(values)} labels, but X has {n} rows. Give one for each row."
        )
    return values


def _factorize(labels: list[Any]) -> tuple[np.ndarray, Ints]:
    try:
        distinct = list(dict.fromkeys(labels))
    except TypeError as error:
        raise TypeError(f"y must hold plain labels, such as text: {error}.") from error
    try:
        distinct = sorted(distinct)
    except TypeError:
        distinct.sort(key=lambda label: (type(label).__name__, str(label)))
    code = {label: at for at, label in enumerate(distinct)}
    classes = np.fromiter(distinct, object)
    if len(set(map(type, distinct))) == 1 and np.isscalar(distinct[0]):
        classes = np.array(distinct)
    return classes, np.fromiter(map(code.__getitem__, labels), np.intp, len(labels))
