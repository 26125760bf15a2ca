from lowdim._core.types import Floats, Ints

def build(
    places: Floats,
    p: int,
    order: Ints,
    spare: Ints,
    nodes: Ints,
    sizes: Floats,
    groups: Ints,
) -> tuple[int, int]: ...
def weigh(places: Floats, order: Ints, nodes: Ints, bodies: Floats) -> None: ...
def list_bodies(
    bodies: Floats,
    nodes: Ints,
    sizes: Floats,
    groups: Ints,
    angle: float,
    softening: float,
    box: Floats,
    lists: Ints,
    starts: Ints,
) -> bool: ...
def sample(
    places: Floats, order: Ints, nodes: Ints, draws: Floats, bodies: Floats
) -> None: ...
