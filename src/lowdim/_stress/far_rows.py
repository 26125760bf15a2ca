"""Telling the few rows that lie far from the rest.

A stress sums squares, so one such row can be most of it. An estimate from a sample
that misses the row, or takes it for a typical one, is then wrong by any factor.
"""

import numpy as np

from lowdim._runtime.types import Floats

# Far rows lie this many median distances from the middle, and are at most this share.
FAR = 3.0
RARE = 0.02

# How many rows are tried as the middle.
N_MIDDLES = 16


def central(distances: Floats) -> int:
    """Of a few rows, given with their distances to many, the one most amid them."""
    return int(np.median(distances, axis=1).argmin())


def far_limit(from_middle: Floats) -> float:
    """The distance from the middle beyond which a row is far."""
    median, rare = np.quantile(from_middle, [0.5, 1 - RARE], method="lower")
    return float(max(FAR * median, rare))
