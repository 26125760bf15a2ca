from lowdim._core.types import Floats, Ints

STEP_ROWS: int
MOST_TILE_ROWS: int

def scan(
    values: Floats,
    columns: Ints,
    starts: Ints,
    weights: Floats,
    holders: Ints,
    firsts: Ints,
    dense: Floats,
    halves: Floats,
    cursors: Ints,
    length: int,
    scores: Floats,
    numbers: Ints,
) -> None: ...
