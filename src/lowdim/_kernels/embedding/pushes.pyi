from lowdim._core.types import Floats, Ints

def repel(
    bodies: Floats,
    order: Ints,
    nodes: Ints,
    groups: Ints,
    lists: Ints,
    starts: Ints,
    alpha: float,
    out: Floats,
    normalisers: Floats,
) -> None: ...
