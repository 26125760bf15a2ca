import numpy as np
from numpy.typing import NDArray

from lowdim._core.types import Floats, Ints

def make_keys(distances: NDArray[np.uint64], own: Ints) -> None: ...
def tally(
    in_data: NDArray[np.uint64],
    on_map: NDArray[np.uint64],
    worth: Floats,
    counts: Floats,
    steps: Floats,
    scores: Floats,
) -> None: ...
