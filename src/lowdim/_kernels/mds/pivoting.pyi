from lowdim._core.types import Floats, Ints

def record(
    delta: Floats,
    weights: Floats | None,
    weighting: int,
    pivots: Ints,
    rates: Floats,
    reaches: Floats | None,
    stands: Floats,
    Y: Floats,
    start: int,
    stop: int,
) -> None: ...
def replay(
    delta: Floats,
    weights: Floats | None,
    weighting: int,
    pivots: Ints,
    rates: Floats,
    reaches: Floats | None,
    stands: Floats,
    Y: Floats,
    start: int,
    stop: int,
) -> None: ...
