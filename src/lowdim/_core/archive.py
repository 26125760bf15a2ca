"""Saving records to one .npz, and loading them back with every part checked.

docs/saving.md describes the format.
"""

import dataclasses
import json
import math
import os
import typing
import zipfile
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.files import File, name_of, reading, writing
from lowdim._core.migrations import (
    FORMAT_VERSION,
    MERGED_KINDS,
    RETIRED_KINDS,
    NewerFormatError,
    check_version,
)
from lowdim._core.records import (
    KINDS,
    Field,
    Record,
    class_of,
    current_fields,
    fields_of,
    schema,
)
from lowdim._core.types import Floats, Ints

# The fields, of any record, that hold rows of data.
ROW_FIELDS = ("rows", "anchors")

# Only a model of precomputed values has this field, which lists training rows.
PAIRWISE_FIELDS = ("columns",)

# A level or a mean of fewer rows gives those rows away: a rare level may be a name.
FEWEST_ROWS = 5


class Saveable(Record):
    def save(self, path: File, *, rows: bool = True) -> None:
        """Write this to one ``.npz`` file, which `lowdim.load` opens.

        The file holds no pickle. It replaces `path` only once it is complete.

        Parameters
        ----------
        path : str, path-like or binary file object
            Where to write. No extension is added.
        rows : bool, default True
            False leaves out the training rows, their labels, and the outputs with an
            entry for each, such as ``embedding``. Those load as empty arrays, and the
            model works as before. One that cannot work without its rows refuses, as
            does one that names a level of fewer than five rows.
        """
        if not rows and (reason := self._why_rows_are_needed()):
            raise ValueError(
                f"This model cannot be saved with rows=False: {reason}, or save it "
                "whole for those who may see the data."
            )
        arrays: dict[str, Any] = {}
        model = _encode(self if rows else _without_rows(self), arrays)
        header = {"format": "lowdim", "version": FORMAT_VERSION, "model": model}
        text = np.frombuffer(json.dumps(header).encode(), np.uint8)
        with writing(path) as file:
            np.savez(file, header=text, **arrays)

    def _why_rows_are_needed(self) -> str | None:
        """A cause and a remedy, if the model would still hold some training row."""
        if holds(_without_rows(self), ROW_FIELDS):
            remedy = self._way_without_rows()
            return f"it works from the training rows themselves. {remedy}"
        if holds(self, PAIRWISE_FIELDS):
            return (
                "a fit to precomputed values keeps something of every training row, "
                "such as its place. Fit it to the rows themselves"
            )
        return None

    def _way_without_rows(self) -> str:
        return "Use a method that keeps none, such as pca or autoencoder"


def why_levels_are_rows(levels: Any, counts: Ints | None) -> str | None:
    """As `_why_rows_are_needed`, for a model that names these levels of categories."""
    if not len(levels):
        return None
    if counts is None:
        return "its release did not count the rows of each level. Fit it again"
    if counts.min() >= FEWEST_ROWS:
        return None
    return (
        f"it names levels that fewer than {FEWEST_ROWS} rows have, such as "
        f"{str(levels[counts.argmin()])!r}. Merge such levels or drop their column"
    )


def read_archive(path: File) -> Any:
    """What a file holds, with all of it checked."""
    with reading(path) as file:
        try:
            arrays = _read_arrays(file)
            header = (
                json.loads(arrays["header"].tobytes()) if "header" in arrays else {}
            )
            _expect(header.get("format") == "lowdim", "it has no lowdim header")
            version = header["version"]
            _expect(type(version) is int and version >= 1, "its version is no number")
            check_version(version, name_of(path))
            model = _decode(header["model"], arrays, version)
            _expect(isinstance(model, Saveable), "it holds only part of a model")
        except NewerFormatError:
            raise
        except Exception as error:  # zipfile, NumPy and json raise a dozen kinds.
            raise ValueError(
                f"{name_of(path)} is not a lowdim model, or it is damaged "
                f"({type(error).__name__}: {error}). Save the model again."
            ) from error
    return model


def holds(value: Any, names: tuple[str, ...]) -> bool:
    """Whether a record, or one within it, has an array in a field of such a name."""
    return isinstance(value, Record) and any(
        (name in names and 0 not in getattr(part, "shape", (0,))) or holds(part, names)
        for name, part in fields_of(value).items()
    )


def _without_rows(value: Any) -> Any:
    if not isinstance(value, Record):
        return value
    changes = {}
    for field in schema(type(value)):
        part = getattr(value, field.name)
        if not field.per_row:
            changes[field.name] = _without_rows(part)
        elif type(None) in field.types:
            changes[field.name] = None
        else:
            changes[field.name] = (
                part[:0, :0] if field.types == (csr_array,) else part[:0]
            )
    return dataclasses.replace(value, **changes)


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """A JSON tree for `value`, whose arrays go to `arrays`, each only once."""
    if isinstance(value, Record):
        fields = {
            field.name.lstrip("_"): _encode(getattr(value, field.name), arrays)
            for field in schema(type(value))
        }
        return {"kind": value._kind, "fields": fields}
    if isinstance(value, csr_array):
        parts = (value.data, value.indices, value.indptr)
        return {"csr": _encode(parts, arrays), "shape": list(map(int, value.shape))}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": [_plain_label(label) for label in value]}
    if isinstance(value, np.ndarray):
        # Each record has a view of its own, so compare the memory and not the object.
        same = (name for name, old in arrays.items() if _memory(old) == _memory(value))
        name = next(same, f"a{len(arrays)}")
        arrays[name] = value
        return {"array": name}
    if isinstance(value, tuple):
        return [_encode(item, arrays) for item in value]
    if callable(value):
        raise TypeError(
            "A model with a callable metric or kernel cannot be saved, because the "
            "file holds no code. Use a named or precomputed one, or pickle the result."
        )
    return value.item() if isinstance(value, np.generic) else value


def _memory(array: np.ndarray) -> tuple[Any, ...]:
    return array.ctypes.data, array.shape, array.strides, array.dtype


def _plain_label(label: Any) -> Any:
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    return label if isinstance(label, str | int | float | None) else str(label)


def _read_arrays(file: typing.IO[bytes]) -> dict[str, Any]:
    """Every array of the archive, allocating no more than the file's own size."""
    budget, arrays = file.seek(0, os.SEEK_END), {}
    with zipfile.ZipFile(file) as archive:
        _expect("header.npy" in archive.namelist(), "it has no lowdim header")
        for member in archive.infolist():
            _expect(member.compress_type == zipfile.ZIP_STORED, "it was recompressed")
            with archive.open(member) as stream:
                _expect(np.lib.format.read_magic(stream) == (1, 0), "an array is odd")
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
                budget -= (
                    math.prod(max(1, n) for n in shape) * dtype.itemsize * all(shape)
                )
                _expect(budget >= 0 and min(shape, default=0) >= 0, "arrays exceed it")
                _expect(dtype.itemsize > 0, "an array has entries of no size")
                stream.seek(0)
                array = np.lib.format.read_array(stream, allow_pickle=False)
                _expect(not stream.read(1), "an array is longer than it says")
            native = array.dtype.newbyteorder("=")
            arrays[member.filename.removesuffix(".npy")] = array.astype(
                native, order="C", copy=False
            )
    return arrays


def _decode(tree: Any, arrays: dict[str, Any], version: int) -> Any:
    if isinstance(tree, list):
        return tuple(_decode(item, arrays, version) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    if "objects" in tree:
        return np.fromiter(tree["objects"], object)
    if "csr" in tree:
        data, indices, starts = _decode(tree["csr"], arrays, version)
        _expect(_has_type(indices, Ints) and _has_type(starts, Ints), "a graph is odd")
        _expect(_has_type(data, Floats), "a graph has edges of no finite length")
        matrix = csr_array((data, indices, starts), shape=tuple(tree["shape"]))
        _expect(bool(np.all(starts[1:] >= starts[:-1])), "a graph is out of order")
        matrix.check_format(full_check=True)
        return matrix
    kind, saved = tree["kind"], tree["fields"]
    stored = {name: _decode(part, arrays, version) for name, part in saved.items()}
    if kind in RETIRED_KINDS:
        return stored
    _expect(kind in KINDS | MERGED_KINDS, f"{kind!r} is unknown; try a newer lowdim")
    cls, values = class_of(kind), current_fields(kind, stored, version)
    _check_fields(schema(cls), values)
    decoded = cls(**values)
    _expect(decoded._is_consistent(), f"its {tree['kind']} contradicts itself")
    return decoded


def _check_fields(fields: tuple[Field, ...], values: dict[str, Any]) -> None:
    sizes: dict[str, int] = {}
    for field in fields:
        value = values[field.name]
        if (
            field.holds_nan
            and isinstance(value, np.ndarray)
            and value.dtype.kind == "f"
        ):
            value = np.where(np.isnan(value), 0, value)
        typed = any(_has_type(value, option) for option in field.types)
        _expect(typed, f"{field.name} has the wrong type, or is not finite")
        if field.axes is not None and value is not None:
            shape = (len(value),) if isinstance(value, tuple) else value.shape
            _expect(len(shape) == len(field.axes), f"{field.name} has the wrong shape")
            for axis, size in zip(field.axes, shape, strict=True):
                expected = (
                    int(axis) if axis.isdecimal() else sizes.setdefault(axis, size)
                )
                _expect(size == expected, f"{field.name} has the wrong shape")
    for field in fields:
        if field.bound and (indices := values[field.name]) is not None:
            bound = sizes[field.bound] if field.bound in sizes else values[field.bound]
            inside = bool(np.all((indices >= 0) & (indices < bound)))
            _expect(inside, f"{field.name} points outside the model")


def _has_type(value: Any, hint: Any) -> bool:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint in (Floats, Ints):
        if not isinstance(value, np.ndarray):
            return False
        if hint == Ints:
            return value.dtype in (np.int32, np.int64)
        return value.dtype in (np.float32, np.float64) and bool(
            np.isfinite(value).all()
        )
    if origin is typing.Literal:
        return isinstance(value, str) and value in arguments
    if origin is tuple:
        return isinstance(value, tuple) and all(
            _has_type(v, arguments[0]) for v in value
        )
    if hint is float:
        return type(value) in (int, float) and math.isfinite(value)
    if hint is int:
        return type(value) is int
    return isinstance(value, origin or hint)


def _expect(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
