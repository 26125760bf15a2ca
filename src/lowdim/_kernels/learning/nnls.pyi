from typing import Any

from lowdim._core.types import Floats, Ints

def solve(
    weights: Floats,
    targets: Floats,
    gram: Floats,
    other: Floats,
    absent: Any,
    absent_starts: Ints,
    sweeps: int,
    exact: bool,
) -> float: ...
def solve_divergence(
    weights: Floats,
    values: Floats,
    columns: Any,
    starts: Ints,
    other: Floats,
    sums: Floats,
) -> None: ...
