from lowdim._core.types import Floats, Ints

def step(
    lengths: Floats,
    heads: Ints,
    first_edge: Ints,
    stretches: Floats,
    rates: Floats,
    places: Floats,
    out: Floats,
    start: int,
    stop: int,
) -> None: ...
