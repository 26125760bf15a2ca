"""Monotone regression of map distances on dissimilarities."""

from typing import Literal, TypeAlias

import numpy as np

from lowdim._core.types import Floats, Ints
from lowdim._kernels.mds import monotone

Ties: TypeAlias = Literal["primary", "secondary"]
TIES = ("primary", "secondary")

# Dissimilarities within this share of each other differ by rounding alone.
TIED = 1e-12


def tie_ends(ascending: Floats) -> Ints:
    """The position after each run of tied values."""
    apart = ascending[:-1] < ascending[1:] * (1 - TIED)
    return np.flatnonzero(np.append(apart, True)) + 1


def pools_of(
    d: Floats, weights: Floats | None, ends: Ints, primary: bool, offset: int = 0
) -> Floats:
    """A row (Σwd, Σw, end) for each stretch on which the monotone fit is constant."""
    pools = np.empty((len(d) if primary else len(ends), 3))
    return pools[: monotone.pool(d, weights, ends, primary, offset, pools)].copy()


def disparities(delta: Floats, d: Floats, weights: Floats | None, ties: Ties) -> Floats:
    """The d̂ nearest to d, by weighted least squares, that never falls as δ rises.

    All arrays are float64, with an entry for each known pair. Tied δ may differ in
    d̂ under "primary" ties, and share one under "secondary" ties.
    """
    order = np.argsort(delta)
    ends, ranked = tie_ends(delta[order]), d[order]
    weights = None if weights is None else weights[order]
    pools = pools_of(ranked, weights, ends, ties == "primary")
    monotone.disparities(ranked, ends, 0, pools, ranked)
    fitted = np.empty_like(ranked)
    fitted[order] = ranked
    return fitted
