from lowdim._core.types import Floats, Ints

TILE_ROWS: int

def lay_out(
    points: Floats,
    axes: Floats,
    zoom: float,
    centre: Floats,
    panels: Floats,
    halves: Floats,
) -> None: ...
def nearest(
    rows: Floats,
    prototypes: Floats,
    centre: Floats,
    zoom: float,
    panels: Floats,
    scratch: Floats,
    labels: Ints,
    squares: Floats,
) -> None: ...
def nearest_from_hints(
    rows: Floats,
    prototypes: Floats,
    zoom: float,
    neighbours: Ints,
    separations: Floats,
    labels: Ints,
    squares: Floats,
) -> None: ...
def add_offsets(rows: Floats, origins: Floats, labels: Ints, sums: Floats) -> None: ...
def blur(values: Floats, taps: Floats, out: Floats) -> None: ...
