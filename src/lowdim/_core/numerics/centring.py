"""Where to put the origin of a map that will be rounded to float32."""

import numpy as np

from lowdim._core.types import Floats

# At this many times their spread from the origin, float32 starts to merge neighbours.
REMOTE = 3000


def resolving_centre(by_axis: Floats, mean: Floats) -> Floats:
    """The mean of a (p, N) map, unless outliers drag it far off: then the median."""
    some = by_axis[:, :: max(1, by_axis.shape[1] // 64)]
    median = np.sort(some, axis=1)[:, some.shape[1] // 2]
    spread = np.sort(np.abs(some - median[:, None]).max(axis=0))[some.shape[1] // 2]
    return median if 0 < REMOTE * spread < np.abs(mean - median).max() else mean
