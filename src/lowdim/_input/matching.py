"""Pairing the rows, or the columns, of two arguments by their labels.

Labels decide where both sides carry the same unique ones. All else goes by position.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from lowdim._input import frames
from lowdim._input.table import Table
from lowdim._runtime.extras import import_extra
from lowdim._runtime.types import Data, Ints
from lowdim._runtime.warnings import warn
from lowdim._storage.records import Record


def match_rows(
    values: Data, reference: Data, name: str, *, square: bool = False
) -> Any:
    """`values`, with its rows in the order of the reference's.

    Either may be a pandas object or a result, and the reference also a Table. A
    `square` frame has a column for each row, so its columns move too.
    """
    order = row_order(values, reference, name)
    if order is None:
        return values
    frame = values if frames.is_pandas(values) else values.to_frame()
    both = square and frame.shape == (len(order), len(order))
    return frame.iloc[order, order] if both else frame.iloc[order]


def match_features(values: Data, wanted: Sequence[str] | None, name: str) -> Any:
    """A frame or a codebook, with its columns in order if it has just the wanted."""
    given = frames.column_names(values) if frames.is_frame(values) else None
    if frames.is_instance(values, "lowdim", "Codebook"):
        given = _kept(values, "columns")
    if given is None or wanted is None:
        return values
    if (order := label_order(given, wanted, f"columns of {name}")) is None:
        return values
    return frames.take_columns(values, order.tolist())


def match_axes(points: Data, p: int, name: str) -> Any:
    """Points on a map, with their axes in order if they are named as by `to_frame`."""
    return match_features(points, axis_names(p), name)


def axis_names(p: int) -> list[str]:
    return [f"axis{at + 1}" for at in range(p)]


def row_order(values: Data, reference: Data, name: str) -> Ints | None:
    """Where in `values` each row of the reference is, or None to go by position."""
    if not (_is_labelled(values) and _is_labelled(reference)):
        return None
    given, wanted = row_index(values), row_index(reference)
    if given is None and wanted is None:
        return None
    plain = import_extra("pandas").RangeIndex(len(wanted if given is None else given))
    given, wanted = (plain if index is None else index for index in (given, wanted))
    if len(given) != len(wanted) or given.equals(wanted):
        return None
    return label_order(given.tolist(), wanted.tolist(), f"rows of {name}")


def label_order(
    given: Sequence[Hashable], wanted: Sequence[Hashable], what: str
) -> Ints | None:
    position = {label: at for at, label in enumerate(given)}
    is_unique = len(position) == len(given) == len(wanted)
    if not is_unique or position.keys() != set(wanted) or list(given) == list(wanted):
        return None
    if _counts_up(given) or _counts_up(wanted):
        # reset_index and a frame made from an array both give such labels, and they
        # then say nothing of which row is which.
        warn(
            f"The {what} were paired by position, since one side is labelled 0, 1, 2, "
            "… and the other has those numbers in another order. To pair them by "
            "label, sort both by it. If position is right, pass a plain array."
        )
        return None
    return np.array([position[label] for label in wanted])


def row_index(values: Data) -> Any:
    """The pandas index of a pandas object, a Table or a result, if it has one."""
    if frames.is_pandas(values):
        return values.index
    labels = _kept(values, "index")
    return None if labels is None else labels.to_pandas()


def _is_labelled(values: Data) -> bool:
    # The labels 0, 1, 2, … are not kept, but column names show that there was a frame.
    return frames.is_pandas(values) or any(
        _kept(values, part) is not None for part in ("index", "columns")
    )


def _kept(values: Data, part: str) -> Any:
    """The "index" or the "columns" that a Table or a result keeps of a frame."""
    if isinstance(values, Table):
        return getattr(values, part)
    is_ours = isinstance(values, Record) or frames.is_instance(
        values, "lowdim", "Alignment"
    )
    return getattr(values, f"_{part}", None) if is_ours else None


def _counts_up(labels: Sequence[Hashable]) -> bool:
    return all(str(label) == str(at) for at, label in enumerate(labels))
