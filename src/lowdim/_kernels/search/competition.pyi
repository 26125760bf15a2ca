from lowdim._core.types import Floats, Ints

def partial_distances(
    rows: Floats, panels: Floats, m: int, norm: int, out: Floats
) -> None: ...
def by_rank(
    rows: Floats,
    panels: Floats,
    m: int,
    norm: int,
    rates: Floats,
    widths: Floats,
    scratch: Floats,
    ranks: Ints,
) -> None: ...
def on_grid(
    rows: Floats,
    panels: Floats,
    m: int,
    norm: int,
    rates: Floats,
    widths: Floats,
    scratch: Floats,
    positions: Floats,
) -> None: ...
def medians(
    values: Floats,
    labels: Ints,
    starts: Ints,
    units: Ints,
    weights: Floats,
    scratch: Floats,
    out: Floats,
) -> None: ...
