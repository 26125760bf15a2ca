from lowdim._core.types import Floats, Ints

def from_nearest(
    lengths: Floats,
    heads: Ints,
    first_edge: Ints,
    entries: Ints,
    entry_lengths: Floats,
    reaches: Floats,
    origins: Ints,
) -> None: ...
def to_nearest(
    lengths: Floats,
    heads: Ints,
    first_edge: Ints,
    sources: Ints,
    goal_of: Ints,
    reaches: Floats,
    goals: Ints,
) -> None: ...
