"""The fitted curve of a Shepard diagram: the disparity d̂ that each δ asks for."""

from typing import NamedTuple

import numpy as np

from lowdim._core.types import Floats
from lowdim._kernels.mds import monotone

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
