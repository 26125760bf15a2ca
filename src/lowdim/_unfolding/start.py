"""A spacing and a starting map that outliers do not spoil."""

from typing import Literal

import numpy as np

from lowdim._landmarks.outliers import N_CANDIDATES, middle_row, remote_rows
from lowdim._landmarks.scaling import classical_scaling
from lowdim._runtime.types import Floats, Ints
from lowdim._stress.descent import starting_map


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

    An outlier that is pinned among the other rows would fling them all away.
    """
    middle, outlying = middle_row(delta), remote_rows(delta)
    if not outlying.any():
        return starting_map(delta, p, init, twins, rng)
    core = np.flatnonzero(~outlying)[:2000]
    if isinstance(init, str) and init == "auto":
        scaling = classical_scaling(delta[np.ix_(core, core)], p, tol=0.02)
        init = scaling.place(delta.take(core, axis=1))
    offsets = (
        np.zeros((len(delta), p)) if isinstance(init, str) else init - init[middle]
    )
    size = np.sqrt(np.mean(offsets[core] ** 2))
    offsets += (1e-4 * size or diameter / 4) * rng.standard_normal(offsets.shape)
    lengths = np.linalg.norm(offsets[outlying], axis=1)
    offsets[outlying] *= (delta[middle, outlying] / lengths)[:, None]
    return offsets[twins]
