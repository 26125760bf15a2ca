from lowdim._runtime.types import Floats, Ints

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
def add(slopes: Floats, strength: float, field: Floats, places: Floats) -> float: ...
def move(
    places: Floats,
    slopes: Floats,
    velocities: Floats,
    gains: Floats,
    rate: float,
    momentum: float,
    longest: float,
    zoom: float,
) -> None: ...
