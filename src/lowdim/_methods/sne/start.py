"""The map that a descent starts from."""

from typing import Literal, NamedTuple

import numpy as np

from lowdim._core.types import Floats, Ints

# Far below the kernel's width, so that the first steps sort out the large scale.
FIRST_SPREAD = 1e-4

# As a share of the spread. It parts rows that the start puts on one spot.
NOISE = 0.01

# In deviations. An outlier would take many steps to come in from farther out.
FARTHEST = 30

# On a map that needs no sorting out, a row's nearest neighbour is usually within this
# many times the spacing of evenly spread points.
SETTLED = 5.0

# The deviation of a finished map is about √N, within this factor.
SIZE_RANGE = 30


class Start(NamedTuple):
    """A `settled` start skips the early phases, and a `given` one keeps its frame."""

    places: Floats
    given: bool = False
    settled: bool = False


def starting_map(
    init: Literal["auto", "random"] | Floats,
    points: Floats,
    nearest: Ints,
    p: int,
    rng: np.random.Generator,
) -> Start:
    """`points` are coordinates in the data, and `nearest` each row's neighbour."""
    n = len(points)
    noise = rng.standard_normal((n, p))
    if isinstance(init, str):
        places: Floats = np.zeros((n, p))
        if init == "auto":
            places[:, : points.shape[1]] = points[:, :p]
        return Start(FIRST_SPREAD * (_standardized(places) + NOISE * noise))
    places, spacing = _standardized(init), n ** (-1 / max(p, 2))
    lengths = np.linalg.norm(places - places[nearest], axis=1)
    if places.any() and np.median(lengths) < min(SETTLED * spacing, 0.5):
        # An earlier map keeps its size, and one in other units gets a usual one.
        size, usual = spread(init), np.sqrt(n)
        size = size if usual / SIZE_RANGE < size < SIZE_RANGE * usual else usual
        return Start(size * places + FIRST_SPREAD * noise, given=True, settled=True)
    return Start(FIRST_SPREAD * (places + NOISE * noise), given=True)


def spread(places: Floats) -> float:
    """The standard deviation of the widest axis, which outliers do not inflate."""
    offsets = np.abs(places - np.median(places, axis=0))
    return float(np.quantile(offsets, 0.68, axis=0).max() or offsets.max())


def _standardized(places: Floats) -> Floats:
    offsets = places - np.median(places, axis=0)
    return np.clip(offsets / (spread(places) or 1), -FARTHEST, FARTHEST)
