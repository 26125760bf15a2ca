from lowdim._core.types import Floats, Ints

def centre(
    rows: Floats,
    groups: Ints,
    counts: Floats,
    origins: Floats,
    offsets: Floats,
    squares: Floats,
    deviations: Floats | None,
) -> None: ...
