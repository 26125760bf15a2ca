from typing import Any

from lowdim._core.types import Floats, Ints

PAD: int

def rescale(
    out: Floats,
    start: Floats,
    values: Floats,
    columns: Any,
    starts: Ints,
    other: Floats,
    sums: Floats,
    p: int,
    floor: float,
    ratios: Floats,
) -> float: ...
def add_gram(gram: Floats, factor: Floats) -> None: ...
def descend(
    out: Floats, start: Floats, targets: Floats, gram: Floats, sweeps: int
) -> float: ...
def extrapolate(
    out: Floats, new: Floats, old: Floats, beta: float, positive: bool
) -> None: ...
