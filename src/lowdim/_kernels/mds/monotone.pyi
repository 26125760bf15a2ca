import numpy as np
from numpy.typing import NDArray

from lowdim._core.types import Floats, Ints

def pool(
    d: Floats,
    weights: Floats | None,
    ends: Ints,
    primary: bool,
    exact: bool,
    offset: int,
    out: Floats,
) -> int: ...
def merge(pools: Floats) -> int: ...
def disparities(
    d: Floats, ends: Ints, offset: int, pools: Floats, out: Floats
) -> None: ...
def lengths(
    Y: Floats, rows: NDArray[np.uint32], weights: Floats | None, out: Floats
) -> float: ...
def row_sums(
    d: Floats,
    fitted: Floats,
    rows: NDArray[np.uint32],
    weights: Floats | None,
    out: Floats,
) -> None: ...
def explained(pools: Floats) -> float: ...
def gradient(
    Y: Floats,
    rows: NDArray[np.uint32],
    weights: Floats | None,
    d: Floats,
    fitted: Floats,
    keep: float,
    pulls: Floats,
) -> float: ...
def bend(
    delta: Floats, knots: Floats, slopes: Floats, first: float, out: Floats
) -> None: ...
