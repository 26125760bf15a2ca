"""Class labels of any kind, as numbers."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lowdim._core.types import Data, Ints
from lowdim._data import frames
from lowdim._data.columns import as_cells, is_missing
from lowdim._data.matching import match_rows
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
    """As `read_labels`, with the code −1 for None, NaN, or −1 among whole numbers."""
    classes, codes = _classes_of(label_vector(y, table))
    known = ~np.fromiter(map(is_missing, classes), bool)
    if all(isinstance(label, Real) for label in classes[known]):
        numbers = classes[known].astype(np.float64)
        if (fractions := numbers % 1 != 0).any() and len(numbers) > MOST_FRACTIONS:
            raise ValueError(
                f"y holds continuous values, such as {numbers[fractions][0]:g}, and "
                "not classes. Cut them into bins first."
            )
        known[known] = (numbers != -1) | fractions.any()
    if known.sum() == table.n:
        raise ValueError(
            "Every row has a class of its own. If y is a measurement, cut it into bins."
        )
    return Labels(classes[known], np.where(known, np.cumsum(known) - 1, -1)[codes])


def _classes_of(values: np.ndarray) -> tuple[np.ndarray, Ints]:
    if values.dtype.kind in "OT":
        return _factorize(values.tolist())
    if values.dtype.kind in "iu" and 0 <= values.min() <= values.max() < len(values):
        present = np.bincount(values.astype(np.intp, copy=False)) > 0  # Spares a sort.
        codes = (np.cumsum(present) - 1)[values]
        return np.flatnonzero(present).astype(values.dtype), codes
    return np.unique(values, return_inverse=True)


def label_vector(y: Data, table: Table) -> np.ndarray:
    """y as an array, with a label for each of the table's rows."""
    y, n = match_rows(y, table, "y"), table.n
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
