"""Where on a map each group is."""

import numpy as np
from scipy.spatial.distance import cdist

from lowdim._core.types import Floats

# Enough rows to find where a group is densest.
SAMPLE = 200


def anchor_of(points: Floats) -> Floats:
    """The middle of a group's densest third. Its mean might lie between two parts."""
    some = points[:: -(-len(points) // SAMPLE)]
    distances, third = cdist(some, some), len(some) // 3
    reach = np.partition(distances, third, axis=1)[:, third]
    best = reach.argmin()
    return some[distances[best] <= reach[best]].mean(axis=0)
