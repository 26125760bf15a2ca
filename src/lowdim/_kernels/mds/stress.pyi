from lowdim._core.types import Floats

UNIFORM: int
INVERSE: int
STEP: int
EXPONENTIAL: int

def gradient(
    delta: Floats,
    weights: Floats | None,
    weighting: int,
    Y: Floats,
    pulls: Floats,
    start: int,
    stop: int,
    intercept: float = 0.0,
    slope: float = 1.0,
) -> float: ...
def row_sums(
    delta: Floats,
    weights: Floats | None,
    weighting: int,
    reach: float,
    points: Floats,
    Y: Floats,
    out: Floats,
) -> None: ...
def column_sums(
    delta: Floats, weighting: int, points: Floats, Y: Floats, out: Floats
) -> None: ...
def place(
    delta: Floats,
    weights: Floats | None,
    weighting: int,
    Y: Floats,
    points: Floats,
    tol: float,
) -> None: ...
