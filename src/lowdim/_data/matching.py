"""Pairing the rows, or the columns, of two arguments by their labels.

`label_order` holds the one rule. Two sets of real labels pair by label. The labels
0, 1, 2, … may be real, or only pandas' default, so against them either pairing may be
meant: the one that is possible is taken, and if both are, they must agree.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from lowdim._core.extras import import_extra
from lowdim._core.records import Record
from lowdim._core.types import Data, Ints
from lowdim._data import frames
from lowdim._data.columns import label_of
from lowdim._data.table import Table

Labels: TypeAlias = Sequence[Hashable]

# Which rows an argument must have an entry for. "first" is like "some", but a shorter
# argument may also pair by position, with the first rows.
Cover: TypeAlias = Literal["all", "some", "first"]

_AXES = {"rows": "index", "columns": "columns"}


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
    if frames.is_clustering(values):
        return values.to_frame()["labels"].astype("category").iloc[order].rename(None)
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
    ours, theirs = ([x.strip().casefold() for x in side] for side in (given, wanted))
    # Columns with names of the caller's own, such as x and y for two axes, stay put.
    if ours == theirs or set(ours).isdisjoint(theirs):
        return values
    if (order := label_order(given, wanted, name, "columns")) is None:
        return values
    is_frame = frames.is_frame(values)
    return frames.take_columns(values, order.tolist()) if is_frame else values[:, order]


def match_axes(points: Data, p: int, name: str) -> Any:
    """Points on a map, with their axes in order if they are named as by `to_frame`."""
    return match_features(points, axis_names(p), name)


def axis_names(p: int) -> list[str]:
    return [f"axis{at + 1}" for at in range(p)]


def row_order(
    values: Data, reference: Data, name: str, cover: Cover = "all"
) -> Ints | None:
    """Where in `values` each row of the reference is, or None to go by position."""
    if not (_is_labelled(values) and _is_labelled(reference)):
        return None
    given, wanted = row_index(values), row_index(reference)
    if given is None and wanted is None and cover != "some":
        return None
    plain = import_extra("pandas").RangeIndex
    given = plain(_length(values)) if given is None else given
    wanted = plain(_length(reference)) if wanted is None else wanted
    if given.dtype == wanted.dtype and given.equals(wanted):
        return None
    return label_order(given.tolist(), wanted.tolist(), name, "rows", cover)


def label_order(
    given: Labels, wanted: Labels, name: str, axis: str, cover: Cover = "all"
) -> Ints | None:
    """Where each wanted label is among the given, or None to go by position.

    Unless they must cover all, the position is −1 for a label that they lack.
    """
    if len(given) == len(wanted) and all(map(_is_same, given, wanted)):
        return None
    order = positions(given, wanted)
    obstacle = _obstacle(given, wanted, order, cover)
    is_numbered = _counts_up(given) or _counts_up(wanted)
    fits = len(given) <= len(wanted) if cover == "first" else len(given) == len(wanted)
    what = f"The {axis} of {name}"
    by_label = (
        f"pass {name}.reindex({_AXES[axis]}=labels), with the other side's labels"
    )
    by_position = f"pass numpy.asarray({name})"

    if is_numbered and fits:
        in_place = np.where(np.arange(len(wanted)) < len(given), range(len(wanted)), -1)
        if obstacle:  # A CSV reader may have made 7 of "007" on one side.
            order = positions(_unpadded(given), _unpadded(wanted))
            obstacle = _obstacle(given, wanted, order, cover)
        if obstacle or np.array_equal(order, in_place):
            return None
        raise ValueError(
            f"{what} pair in one way by label and in another by position, and the "
            f"labels 0, 1, 2, … do not say which is meant. To pair by label, {by_label}"
            f". To pair by position, {by_position}."
        )
    if _counts_up(given) and _counts_up(wanted) and cover != "some":
        return None  # The caller will say that the lengths differ.
    if obstacle:
        raise ValueError(
            f"{what} {obstacle}. Correct the labels, or to pair by position "
            f"{by_position}."
        )
    if _counts_up(wanted) and len(given) > len(wanted):
        raise ValueError(
            f"{what} are {len(given):,}, against {len(wanted):,} that are labelled 0, "
            "1, 2, …, as they would be after reset_index. Give one for each. Or to "
            f"choose them by those labels, {by_label}."
        )
    if cover != "all" and order.min() < 0:
        # After concat, unrelated rows have the same labels.
        found = [wanted[at] for at in np.flatnonzero(order >= 0).tolist()]
        if repeated := _repeated(found, found):
            raise ValueError(
                f"{what} cannot be paired by label, because {repeated[0]!r} is "
                f"repeated in X. Make the labels unique, or to pair by position "
                f"{by_position}."
            )
    return order


def _obstacle(given: Labels, wanted: Labels, order: Ints, cover: Cover) -> str:
    """Why the labels cannot be paired. It is empty if they can."""
    if order.max(initial=-1) < 0:
        return (
            f"share no label with the other side. That has {_listed(wanted)}, and "
            f"these have {_listed(given)}"
        )
    if cover == "all" and order.min() < 0:
        absent = [wanted[at] for at in np.flatnonzero(order < 0).tolist()]
        spare = [given[at] for at in np.setdiff1d(range(len(given)), order).tolist()]
        instead = f", and have {_listed(spare)} instead" if spare else ""
        return f"lack the label{'s' * (len(absent) > 1)} {_listed(absent)}{instead}"
    if repeated := _repeated([given[at] for at in order[order >= 0].tolist()], given):
        return f"cannot be paired by label, because {repeated[0]!r} is repeated"
    return ""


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


def _unpadded(labels: Labels) -> Labels:
    return [int(x) if isinstance(x, str) and x.isdecimal() else x for x in labels]


def _repeated(labels: Labels, among: Labels) -> Labels:
    counts = Counter(among)
    return [label for label in labels if counts[label] > 1]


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


def _length(values: Data) -> int:
    if isinstance(values, Table):
        return values.n
    # A codebook's own length is that of its prototypes.
    is_codebook = frames.is_instance(values, "lowdim", "Codebook")
    return len(values.labels if is_codebook else values)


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
