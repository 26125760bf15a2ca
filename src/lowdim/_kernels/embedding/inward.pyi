from lowdim._core.types import Floats, Ints

def count(heads: Ints, first: int, cursors: Ints, counts: Ints) -> None: ...
def gather(
    heads: Ints,
    weights: Floats,
    first: int,
    cursors: Ints,
    slots: Ints,
    tails: Ints,
    theirs: Floats,
) -> None: ...
