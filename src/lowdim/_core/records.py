"""Frozen objects that declare their shapes, so they can be saved and checked.

A field's annotation is its whole schema::

    @record("codebook")
    class Codebook(Record):
        prototypes: Annotated[Floats, "m d"]
        labels: Annotated[Ints, "n < m"]

A letter stands for one size throughout its record, and ``< m`` bounds the entries
of an index array. A field that holds another record is matched against that
record's ``shape``. Per-row outputs are the fields whose shape begins with ``n``,
or that are marked PER_ROW. They belong to the caller, and every other array is
made read-only. Floats are finite, except for NaN in a field that is marked HOLDS_NAN.

The kind and the field names are part of the file format, so a change to them needs
a step in migrations.py.
"""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeVar, dataclass_transform

import numpy as np

from lowdim._core.migrations import (
    FORMAT_VERSION,
    MERGED_KINDS,
    RETIRED_KINDS,
    check_version,
    upgrade,
)

PER_ROW = "per row"
HOLDS_NAN = "may hold NaN"

R = TypeVar("R", bound="Record")


class Field(NamedTuple):
    name: str
    types: tuple[Any, ...]
    axes: tuple[str, ...] | None
    bound: str | None
    per_row: bool
    holds_nan: bool


class Record:
    __dataclass_fields__: ClassVar[dict[str, Any]]
    _kind: ClassVar[str]

    def __post_init__(self) -> None:
        for field in schema(type(self)):
            value = getattr(self, field.name)
            if (
                isinstance(value, np.ndarray)
                and value.flags.writeable
                and not field.per_row
            ):
                frozen = np.ascontiguousarray(value).view()
                frozen.flags.writeable = False
                object.__setattr__(self, field.name, frozen)

    def _is_consistent(self) -> bool:
        """Whatever must hold of a loaded record that its annotations cannot say."""
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuild, (self._kind, fields_of(self), FORMAT_VERSION)


KINDS: dict[str, type[Record]] = {}


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
def record(
    kind: str | None = None, *, kw_only: bool = True, eq: bool = False
) -> Callable[[type[R]], type[R]]:
    """Make a frozen dataclass that is saved as `kind`. A base class needs no kind."""

    def declare(cls: type[R]) -> type[R]:
        if kind:
            cls._kind, KINDS[kind] = kind, cls
        return dataclasses.dataclass(frozen=True, eq=eq, repr=eq, kw_only=kw_only)(cls)

    return declare


def class_of(kind: str) -> type[Record]:
    """Today's class for a kind that this or an earlier release stored."""
    return KINDS[MERGED_KINDS.get(kind, kind)]


def fields_of(value: Record) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in schema(type(value))}


def rebuild(kind: str, fields: dict[str, Any], version: int = 1) -> Any:
    """Pickles name this function, so it must stay here. Format 1 gave no version."""
    check_version(version, "This pickle")
    stored = {name.lstrip("_"): value for name, value in fields.items()}
    if kind in RETIRED_KINDS:
        return stored
    cls, values = class_of(kind), current_fields(kind, stored, version)
    for field in schema(cls):
        if isinstance(array := values[field.name], np.ndarray) and not field.per_row:
            # Freeze the array itself. A view for each record would make the next pickle
            # store a shared array twice.
            array.flags.writeable = False
    return cls(**values)


def current_fields(kind: str, stored: dict[str, Any], version: int) -> dict[str, Any]:
    """The arguments of today's class, from the fields that were stored."""
    stored = upgrade(kind, stored, version)
    return {each.name: stored[each.name.lstrip("_")] for each in schema(class_of(kind))}


def _schema(cls: type) -> tuple[Field, ...]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return tuple(_read_hint(f.name, hints[f.name]) for f in dataclasses.fields(cls))


schema: Callable[[type], tuple[Field, ...]] = functools.cache(_schema)


def _read_hint(name: str, hint: Any) -> Field:
    axes, bound, marks = None, None, []
    if typing.get_origin(hint) is typing.Annotated:
        hint, shape, *marks = typing.get_args(hint)
        letters, _, bound = shape.partition(" < ")
        axes = tuple(letters.split())
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    per_row = PER_ROW in marks or (axes is not None and axes[:1] == ("n",))
    options = typing.get_args(hint) if is_union else (hint,)
    return Field(name, options, axes, bound or None, per_row, HOLDS_NAN in marks)
