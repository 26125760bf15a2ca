"""Disparities: the monotone regression of map distances on δ, and its Shepard curve."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lowdim._core.types import Floats, Ints
from lowdim._graph.ties import TIED_IN_DOUBLE
from lowdim._kernels.mds import monotone

Ties: TypeAlias = Literal["primary", "secondary"]
TIES = ("primary", "secondary")


def tie_ends(ascending: Floats) -> Ints:
    """The position after each run of tied values."""
    apart = ascending[:-1] < ascending[1:] * (1 - TIED_IN_DOUBLE)
    return np.flatnonzero(np.append(apart, True)) + 1


def pools_of(
    d: Floats,
    weights: Floats | None,
    ends: Ints,
    primary: bool,
    exact: bool = True,
    offset: int = 0,
) -> Floats:
    """A row (Σwd, Σw, end) for each stretch on which the monotone fit is constant."""
    pools = np.empty((len(d) if primary else len(ends), 3))
    count = monotone.pool(d, weights, ends, primary, exact, offset, pools)
    return pools[:count].copy()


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


# Every new row's distances pass through the curve, so it is kept short.
MAX_KNOTS = 64


class ShepardCurve(NamedTuple):
    """A broken line through (knots, heights), whose last piece goes on for ever."""

    knots: Floats
    heights: Floats

    def __call__(self, delta: Floats) -> Floats:
        """The heights at δ, in its precision. Twins and missing pairs keep their δ."""
        slopes = np.diff(self.heights) / np.diff(self.knots)
        knots, slopes = np.array([self.knots[:-1], slopes], delta.dtype)
        out = np.empty(delta.shape, delta.dtype)
        monotone.bend(delta.ravel(), knots, slopes, self.heights[0], out.ravel())
        return out

    def scaled(self, factor: float) -> "ShepardCurve":
        return ShepardCurve(self.knots, factor * self.heights)


def curve_through(delta: Floats, fitted: Floats, tolerance: float) -> ShepardCurve:
    """A line of few knots within `tolerance` of some ascending points (δ, d̂).

    Outside them, d̂ is in proportion to δ.
    """
    if delta[0] > 0:
        delta, fitted = np.append(0, delta), np.append(0, fitted)
    kept = [0, len(delta) - 1]
    while len(kept) < MAX_KNOTS:
        misses = np.abs(np.interp(delta, delta[kept], fitted[kept]) - fitted)
        if misses.max() <= tolerance:
            break
        kept = sorted([*kept, int(misses.argmax())])
    return ShepardCurve(
        np.append(delta[kept], 2 * delta[-1]), np.append(fitted[kept], 2 * fitted[-1])
    )


def straight_line(intercept: float, slope: float) -> ShepardCurve:
    """intercept + slope · δ, as far as it asks for distances of 0 or more."""
    if intercept < 0 < slope:
        root = -intercept / slope
        return ShepardCurve(np.array([0, root, 2 * root]), np.array([0, 0, -intercept]))
    return ShepardCurve(
        np.array([0.0, 1]), max(intercept, 0) + np.array([0, max(slope, 0)])
    )
