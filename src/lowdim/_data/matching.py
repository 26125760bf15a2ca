"""Pairing the rows, or the columns, of two arguments by their labels.

Labels decide wherever the two sides share any. Labels that share nothing go by
position, and so do the labels 0, 1, 2, …, which any frame gets by default.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np

from lowdim._core.extras import import_extra
from lowdim._core.records import Record
from lowdim._core.types import Data, Ints
from lowdim._core.warnings import warn
from lowdim._data import frames
from lowdim._data.columns import label_of
from lowdim._data.table import Table

Labels: TypeAlias = Sequence[Hashable]


def match_rows(
    values: Data, reference: Data, name: str, *, square: bool = False
) -> Any:
    """`values`, with its rows in the order of the reference's.

    Either may be a pandas object or a result, and the reference also a Table. A
    `square` frame has a column for each row, so its columns move too.
    """
    values = frames.native_table(values, name)
    order = row_order(values, reference, name)
    if order is None:
        return values
    frame = values if frames.is_pandas(values) else values.to_frame()
    both = square and frame.shape == (len(frame), len(frame))
    return frame.iloc[order, order] if both else frame.iloc[order]


def match_features(values: Data, wanted: Sequence[str] | None, name: str) -> Any:
    """A frame or a codebook, with the wanted columns in order if it names them."""
    given = frames.column_names(values) if frames.is_frame(values) else None
    if frames.is_instance(values, "lowdim", "Codebook"):
        given = _kept(values, "columns")
    if given is None or wanted is None:
        return values
    if (order := label_order(given, wanted, f"columns of {name}")) is None:
        return values
    is_frame = frames.is_frame(values)
    return frames.take_columns(values, order.tolist()) if is_frame else values[:, order]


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
    if given.dtype == wanted.dtype and given.equals(wanted):
        return None
    return label_order(given.tolist(), wanted.tolist(), f"rows of {name}")


def shared_rows(values: Data, reference: Data, name: str) -> Ints | None:
    """As `row_order`, but with −1 for a row that `values` lacks.

    A result or a frame keeps its labels when its rows are filtered, so even the labels
    0, 1, 2, … count here.
    """
    given, wanted = row_index(values), row_index(reference)
    if (
        not (_is_labelled(values) and _is_labelled(reference))
        or given is wanted is None
    ):
        return None
    given = range(len(values)) if given is None else given.tolist()
    wanted = range(reference.n) if wanted is None else wanted.tolist()
    if len(given) <= len(wanted) and all(map(_is_same, given, wanted)):
        return None
    order = positions(given, wanted)
    if order.max() >= 0:
        refuse_repeats(given, order[order >= 0], f"rows of {name}")
        return order
    if _counts_up(given) or _counts_up(wanted):
        return None
    raise ValueError(
        f"The rows of {name}, such as {given[0]!r}, share no label with those of X, "
        f"such as {wanted[0]!r}. Correct the labels, or pass a plain array."
    )


def label_order(given: Labels, wanted: Labels, what: str) -> Ints | None:
    """Where each wanted label is among the given, or None to go by position."""
    if len(given) == len(wanted) and all(map(_is_same, given, wanted)):
        return None
    order, is_plain = positions(given, wanted), _counts_up(given) or _counts_up(wanted)
    if _counts_up(wanted) or (is_plain and len(given) <= len(wanted)):
        if len(given) == len(wanted) == len(set(order) - {-1}):
            # reset_index and a frame made from an array both give such labels, and
            # they then say nothing of which row is which.
            warn(
                f"The {what} were paired by position, since one side is labelled 0, 1, "
                "2, … and the other has those numbers in another order. To pair them "
                "by label, sort both by it. If position is right, pass a plain array."
            )
        return None
    if order.min(initial=0) < 0:
        _refuse_near_match(given, wanted, order, what)
        return None
    refuse_repeats(given, order, what)
    return order


def positions(given: Labels, wanted: Labels) -> Ints:
    """Where each wanted label is among the given, or −1.

    1 matches "1", and a date its text: a CSV reader or a saved file may give either.
    """
    position = {label: at for at, label in enumerate(given)}
    if not position.keys() >= set(wanted):
        position, wanted = (
            {_text(x): at for x, at in position.items()},
            [*map(_text, wanted)],
        )
    return np.array([position.get(label, -1) for label in wanted], np.intp)


def refuse_repeats(given: Labels, used: Ints, what: str) -> None:
    counts = Counter(given)
    if repeated := [given[at] for at in used if counts[given[at]] > 1]:
        raise ValueError(
            f"The {what} cannot be paired by label, because {repeated[0]!r} is "
            "repeated. Make the labels unique, or pass a plain array to pair by "
            "position."
        )


def _refuse_near_match(given: Labels, wanted: Labels, order: Ints, what: str) -> None:
    """Pairing by position would scramble the rows that the two sides share."""
    if order.max() < 0:
        ours, theirs = (
            [_text(x).strip().casefold() for x in side] for side in (given, wanted)
        )
        if ours == theirs or not set(ours) & set(theirs):
            return
    absent = [wanted[at] for at in np.flatnonzero(order < 0).tolist()]
    spare = [given[at] for at in sorted(set(range(len(given))) - set(order))]
    instead = f", and have {_listed(spare)} instead" if spare else ""
    raise ValueError(
        f"The {what} lack the label{'s' * (len(absent) > 1)} {_listed(absent)}"
        f"{instead}. Correct the labels, or pass a plain array to pair by position."
    )


def _listed(labels: Labels) -> str:
    more = f" and {len(labels) - 5:,} more" * (len(labels) > 5)
    return ", ".join(map(repr, labels[:5])) + more


def _is_same(a: Hashable, b: Hashable) -> bool:
    return _text(a) == _text(b)


def _text(label: Any) -> str:
    if isinstance(label, tuple):
        return str(tuple(map(_text, label)))
    return label_of(label).removesuffix(" 00:00:00")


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


def _counts_up(labels: Labels) -> bool:
    return all(str(label) == str(at) for at, label in enumerate(labels))
