from lowdim._core.types import Floats, Ints

PAD: int
BATCH: int

def descend(
    weights: Floats,
    means: Floats,
    squares: Floats,
    sizes: Ints,
    rows: Floats,
    order: Ints,
    rates: Floats,
    penalty: float,
) -> None: ...
