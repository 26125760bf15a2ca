from lowdim._core.types import Floats, Ints

def attract(
    places: Floats,
    first: int,
    heads: Ints,
    weights: Floats,
    starts: Ints,
    tails: Ints,
    theirs: Floats,
    alpha: float,
    out: Floats,
) -> None: ...
