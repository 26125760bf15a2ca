from collections.abc import Sequence
from typing import TypeAlias

from lowdim._core.types import Floats, Ints

_Block: TypeAlias = tuple[int, Ints, Floats, Ints, Ints, Floats]

def attract(places: Floats, block: _Block, alpha: float, out: Floats) -> None: ...
def divergence(
    places: Floats, blocks: Sequence[_Block], alpha: float, log_z: float, merged: Floats
) -> float: ...
