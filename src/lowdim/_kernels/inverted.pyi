from typing import TypeAlias

from lowdim._core.types import Floats, Ints

CSR: TypeAlias = tuple[Floats, Ints, Ints]

def panel_width() -> int: ...
def fill_by_merging(rows: CSR, reference: CSR, order: float, out: Floats) -> None: ...
def fill(
    rows: CSR,
    own: Floats,
    reference: CSR,
    totals: Floats,
    by_column: CSR,
    slots: Ints,
    panels: Floats,
    order: int,
    out: Floats,
) -> None: ...
