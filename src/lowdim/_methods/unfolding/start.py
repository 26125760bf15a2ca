"""A spacing and a starting map that outliers do not spoil."""

from typing import Literal

import numpy as np

from lowdim._core.types import Floats, Ints
from lowdim._graph.landmarks.scaling import classical_scaling
from lowdim._graph.outliers import N_CANDIDATES, middle_row, remote_rows
from lowdim._methods.mds.descent import JITTER, starting_map

# The axes of a start come from so many rows, and need be no more precise than this.
CORE_ROWS, START_TOLERANCE = 2000, 0.02


def typical_spacing(delta: Floats) -> float:
    """The median distance from a row to the nearest that differs from it."""
    sample = delta[:N_CANDIDATES]
    return float(np.median(sample.min(axis=1, where=sample > 0, initial=np.inf)))


def robust_start(
    delta: Floats,
    p: int,
    init: Literal["auto", "random"] | Floats,
    twins: Ints,
    diameter: float,
    rng: np.random.Generator,
) -> Floats:
    """A start whose axes outliers do not claim, and which has them far outside.

    As a pivot among the other rows, an outlier would fling them all away.
    """
    middle, outlying = middle_row(delta), remote_rows(delta)
    if not outlying.any():
        return starting_map(delta, p, init, twins, rng)
    core = np.flatnonzero(~outlying)[:CORE_ROWS]
    if isinstance(init, str) and init == "auto":
        scaling = classical_scaling(delta[np.ix_(core, core)], p, tol=START_TOLERANCE)
        init = scaling.place(delta.take(core, axis=1))
    offsets = (
        np.zeros((len(delta), p)) if isinstance(init, str) else init - init[middle]
    )
    size = np.sqrt(np.mean(offsets[core] ** 2))
    offsets += (JITTER * size or diameter / 4) * rng.standard_normal(offsets.shape)
    # The rows of a group move out together, as the first of them does.
    far, radii = np.flatnonzero(outlying), delta[middle, outlying]
    leaders = far[(delta[np.ix_(far, far)] <= radii[:, None] / 2).argmax(axis=1)]
    ways = offsets[leaders]
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    within = offsets[far] - offsets[leaders]
    offsets[far] = within + ways * radii[:, None]
    return offsets[twins]
