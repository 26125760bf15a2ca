from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lowdim._core.types import Floats, Ints

_Keys: TypeAlias = NDArray[np.uint64]

EUCLIDEAN: int
SQUARES: int
MANHATTAN: int
CHEBYSHEV: int
ROOTS: int
PRODUCTS: int

def panel_width(rows: Floats) -> int: ...
def fill(rows: Floats, panels: Floats, norm: int, out: Floats, m: int) -> None: ...
def fill_chosen(
    rows: Floats, reference: Floats, norm: int, chosen: Ints, out: Floats
) -> None: ...
def normalize(rows: Floats) -> None: ...
def smallest(distances: Floats, values: Floats, indices: Ints) -> None: ...
def nearest(
    distances: Floats,
    numbers: Ints | None,
    keys: _Keys,
    reference_keys: _Keys,
    values: Floats,
    indices: Ints,
) -> None: ...
def offer_columns(
    distances: Floats,
    first_row: int,
    start: int,
    stop: int,
    k: int,
    keys: _Keys,
    values: Floats,
    indices: Ints,
    limits: Floats,
) -> None: ...
def hash_rows(rows: Floats, out: _Keys) -> None: ...
def hash_cells(values: Floats, columns: Ints, out: _Keys) -> None: ...
