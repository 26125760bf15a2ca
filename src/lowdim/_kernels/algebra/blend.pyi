from lowdim._core.types import Floats, Ints

def interpolate(
    points: Floats,
    distances: Floats,
    nearest: Ints,
    sources: Floats,
    targets: Floats,
    slopes: Floats,
    tolerances: Floats,
    out: Floats,
) -> None: ...
