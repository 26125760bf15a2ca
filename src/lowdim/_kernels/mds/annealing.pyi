from lowdim._core.types import Floats, Ints

PAD: int

def gather(matrix: Floats, shifts: Ints, out: Floats) -> None: ...
def sweep(
    delta: Floats,
    weights: Floats | None,
    mobility: Floats | None,
    weighting: int,
    shifts: Ints,
    order: Ints,
    rates: Floats,
    Y: Floats,
) -> None: ...
