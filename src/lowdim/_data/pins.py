"""The `pin=` option: places on the map that the caller has chosen for some rows."""

import math
from typing import NamedTuple

import numpy as np

from lowdim._core.types import Bools, Data, Floats, Precision
from lowdim._data import frames
from lowdim._data.matching import match_axes, row_order
from lowdim._data.options import check_positive
from lowdim._data.rows import read_table
from lowdim._data.table import Table


class Pins(NamedTuple):
    """`places` has a float64 point for each row of X, and NaN for a free row."""

    places: Floats
    stiffness: float

    @property
    def pinned(self) -> Bools:
        return ~np.isnan(self.places[:, 0])

    def imposed_on(self, embedding: Floats, dtype: Precision) -> Floats:
        """With exact pins to the last bit, in `dtype` unless that would round them."""
        if self.stiffness == math.inf:
            embedding = np.where(self.pinned[:, None], self.places, embedding)
        holds = np.array_equal(self.places.astype(dtype), self.places, equal_nan=True)
        return embedding.astype(dtype if holds else np.float64)


def read_pins(pin: Data, stiffness: float, table: Table, p: int) -> Pins | None:
    if stiffness != math.inf:
        stiffness = check_positive("stiffness", stiffness)
        if pin is None:
            raise ValueError("stiffness is that of the pins, so it needs pin=.")
    if pin is None:
        return None
    pin = match_axes(frames.native_table(pin, "pin"), p, "pin")
    given = read_table(pin, name="pin", min_rows=1, missing=True)
    if given.d != p:
        raise ValueError(
            f"pin has {given.d} columns, and the map has {p} axes. Give a point of "
            "the map for each pinned row."
        )
    points = given.whole().astype(np.float64)
    is_blank = np.isnan(points)
    if (partial := is_blank.any(axis=1) & ~is_blank.all(axis=1)).any():
        raise ValueError(
            f"Row {partial.argmax()} of pin is NaN on only some axes. Give it a whole "
            "point, or leave it free with NaN on all."
        )
    places = np.full((table.n, p), np.nan)
    if (order := row_order(pin, table, "pin", "first")) is not None:
        places[order >= 0] = points[order[order >= 0]]
    elif given.n <= table.n:
        places[: given.n] = points
    else:
        raise ValueError(
            f"pin has {given.n:,} rows, and X only {table.n:,}. Give at most one for "
            "each row of X, or label both."
        )
    if np.isnan(places).all():
        raise ValueError("pin holds no place for a row of X. Give some, or omit it.")
    return Pins(places, float(stiffness))
