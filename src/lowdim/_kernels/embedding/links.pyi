from lowdim._core.types import Bools, Floats, Ints

def link_within_groups(
    points: Floats, order: Ints, starts: Ints, heads: Ints
) -> None: ...
def merge_mutual(
    heads: Ints, weights: Floats, first: int, last: int, one_way: Bools
) -> None: ...
def transpose(
    heads: Ints,
    weights: Floats,
    marked: Bools,
    starts: Ints,
    tails: Ints,
    theirs: Floats,
) -> None: ...
