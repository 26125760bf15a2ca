from typing import Any

from lowdim._core.types import Floats, Ints

def lay_out(rows: Floats, centre: Floats, norm: int, panels: Floats) -> None: ...
def scan(
    rows: Floats,
    visitors: Ints,
    cells: Ints,
    norm: int,
    centres: Floats,
    panels: Floats,
    members: Ints,
    starts: Ints,
    length: int,
    keys: Any,
    counts: Ints,
    limits: Floats,
    scratch: Floats,
) -> None: ...
def rank(
    rows: Floats,
    reference: Floats,
    norm: int,
    candidates: Ints,
    values: Floats,
    indices: Ints,
) -> None: ...
