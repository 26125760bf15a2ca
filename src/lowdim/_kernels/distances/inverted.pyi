from typing import TypeAlias

from lowdim._core.types import Floats, Ints

_CSR: TypeAlias = tuple[Floats, Ints, Ints]

def panel_width() -> int: ...
def fill_by_merging(rows: _CSR, reference: _CSR, order: float, out: Floats) -> None: ...
def fill_chosen(
    rows: _CSR,
    own: Floats,
    reference: _CSR,
    totals: Floats,
    chosen: Ints,
    scratch: Floats,
    out: Floats,
) -> None: ...
def fill(
    rows: _CSR,
    own: Floats,
    reference: _CSR,
    totals: Floats,
    listed_as: Ints,
    by_column: _CSR,
    slots: Ints,
    panels: Floats,
    order: int,
    out: Floats,
) -> None: ...
