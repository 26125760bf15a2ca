from lowdim._runtime.types import Floats, Ints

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
def smallest(distances: Floats, values: Floats, indices: Ints) -> None: ...
def offer_columns(
    distances: Floats,
    first_row: int,
    start: int,
    stop: int,
    k: int,
    values: Floats,
    indices: Ints,
    limits: Floats,
) -> None: ...
