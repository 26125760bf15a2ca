from typing import Any

from lowdim._core.types import Floats, Ints

BYTES: int
DICE: int

def encode(rows: Floats, origin: Floats, zoom: float, codes: Any) -> None: ...
def pack(rows: Floats, members: Ints, panels: Floats) -> None: ...
def fill(rows: Floats, kind: int, panels: Floats, out: Floats) -> None: ...
def scan(
    rows: Floats,
    kind: int,
    visitors: Ints,
    cells: Ints,
    panels: Floats,
    members: Ints,
    starts: Ints,
    length: int,
    scores: Floats,
    numbers: Ints,
) -> None: ...
def measure(
    rows: Floats, at: Ints, kind: int, reference: Floats, chosen: Ints, out: Floats
) -> None: ...
def link_back(links: Ints, order: Ints) -> None: ...
def explore(
    reference: Floats,
    kind: int,
    own: Ints,
    links: Ints,
    cell_of: Ints,
    scanned: Any,
    length: int,
    scores: Floats,
    numbers: Ints,
) -> None: ...
