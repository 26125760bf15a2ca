from typing import Any

from lowdim._core.types import Floats, Ints

TILE_ROWS: int

def lay_out(
    rows: Floats, members: Ints, centres: Floats, cells: Ints, norm: int, panels: Floats
) -> None: ...
def scan(
    rows: Floats,
    visitors: Ints,
    cells: Ints,
    norm: int,
    centres: Floats,
    panels: Floats,
    starts: Ints,
    length: int,
    keys: Any,
    counts: Ints,
    limits: Floats,
    scratch: Floats,
) -> None: ...
def measure(
    rows: Floats, reference: Floats, norm: int, candidates: Ints, out: Floats
) -> None: ...
