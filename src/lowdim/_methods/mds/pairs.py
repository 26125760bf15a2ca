"""The weighted pairs that a map should honour, and how well a map does."""

import dataclasses
import functools
import itertools
from typing import NamedTuple

import numpy as np

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Precision
from lowdim._kernels.mds import stress

# The kernels' codes for the weights w = δ^exponent.
WEIGHTINGS = {0: stress.UNIFORM, -1: stress.INVERSE}


class Misfit(NamedTuple):
    """For each row, the squared error of its pairs, and what that is relative to."""

    error: Floats
    total: Floats

    def relative_error(self) -> float:
        total = self.total.sum()
        return float(self.error.sum() / total) if total > 0 else 0.0

    def shares(self) -> Floats:
        """Each row's part of the error. They add up to 1."""
        error = self.error if self.error.any() else np.ones_like(self.error)
        return error / error.sum()


class Sums(NamedTuple):
    """For each row, sums over its pairs. w includes the weighting, such as 1/δ."""

    error: Floats  # Σw(δ − d)²
    delta_squared: Floats
    d_squared: Floats
    delta: Floats
    d: Floats
    weight: Floats

    def misfit(self) -> Misfit:
        return Misfit(self.error, self.delta_squared)

    def typical_weight(self) -> float:
        """Of one pair, in the median row."""
        known = np.sort(self.weight[self.weight > 0])
        return float(known[len(known) // 2]) / len(self.weight)

    def apart(self, weights: Floats | None) -> "Sums":
        """Without each row's pair with itself, which counts if there are no weights."""
        return self._replace(weight=self.weight - (weights is None))

    def regression(self) -> tuple[float, float, float]:
        """The intercept and the slope of the least-squares line d̂(δ), and Σwd̂²."""
        error, xx, yy, x, y, n = (float(part.sum()) for part in self)
        covariance, variance = (xx + yy - error) / 2 - x * y / n, xx - x * x / n
        slope = covariance / variance if variance > 1e-13 * xx else 0.0
        return (y - slope * x) / n, slope, y * y / n + slope * covariance

    def affine_misfit(self) -> Misfit:
        """Σw(d̂ − d)² and Σwd², for the d̂ of `regression`."""
        a, b, _ = self.regression()
        error, xx, yy, x, y, n = self
        error = b * error + (1 - b) * (yy - b * xx) + a * (a * n + 2 * (b * x - y))
        return Misfit(np.maximum(error, 0), yy)

    def correlation(self) -> float:
        """Pearson's r between δ and d, over the unweighted pairs of distinct rows."""
        error, xx, yy, x, y, n = (part.sum() for part in self)
        n -= len(self.weight)
        covariance = (xx + yy - error) / 2 - x * y / n
        variances = (xx - x * x / n) * (yy - y * y / n)
        if variances <= 1e-14 * xx * yy:  # All δ are equal, or all d.
            return float(error <= 1e-14 * xx)
        return float(np.clip(covariance / np.sqrt(variances), -1, 1))


@dataclasses.dataclass(frozen=True)
class Pairs:
    """Distances of order 1, negative where missing, with optional weights.

    `weighting` is one of the stress kernel's, and multiplies `weights`.
    """

    delta: Floats
    weighting: int = stress.UNIFORM
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.delta)

    @functools.cached_property
    def typical_distance(self) -> float:
        """The median of some δ above 0. The rows must be in random order."""
        corner = self.delta[:8, :128]
        apart = corner[corner > 0] if corner.max() > 0 else self.delta[self.delta > 0]
        return float(np.partition(apart, len(apart) // 2)[len(apart) // 2])

    def by_axis(self, places: Floats) -> Floats:
        """A copy of an (m, p) map as the kernels take it: (p, m), in δ's precision."""
        return np.array(places.T, self.delta.dtype, order="C")

    def among_first(self, m: int, dtype: Precision | None = None) -> "Pairs":
        """The pairs of the first m rows, copied only if that or `dtype` needs it."""
        delta = np.ascontiguousarray(self.delta[:m, :m], dtype)
        if self.weights is None:
            return Pairs(delta, self.weighting)
        weights = np.ascontiguousarray(self.weights[:m, :m], dtype)
        return Pairs(delta, self.weighting, weights)

    def sums(
        self,
        places: Floats,
        *,
        points: Floats | None = None,
        reach: float = 1.0,
        exact: bool = True,
        masses: Floats | None = None,
    ) -> Sums:
        """`places` go with δ's columns, and `points`, if they differ, with its rows.

        The arithmetic is float64 if `exact`, and else in δ's precision. `masses` weigh
        each pair of rows by their product, in place of any other weights.
        """
        dtype = np.float64 if exact else self.delta.dtype
        Y = np.ascontiguousarray(places.T, dtype)
        own = np.ascontiguousarray(places if points is None else points, dtype)
        out = np.empty((len(self), len(Sums._fields)))

        def add_up(rows: slice) -> None:
            delta = self.delta[rows].astype(dtype, copy=False)
            weights = (
                None
                if self.weights is None
                else self.weights[rows].astype(dtype, copy=False)
            )
            if masses is not None:
                weights = np.outer(masses[rows], masses).astype(dtype, copy=False)
            stress.row_sums(
                delta, weights, self.weighting, reach, own[rows], Y, out[rows]
            )

        each(add_up, spans(len(self), (1 if Y.itemsize == 4 else 4) * Y.size / 2))
        return Sums(*out.T)


def equal_bands(m: int, count: int) -> list[tuple[int, int]]:
    """Ranges of rows that hold equally many of the pairs j < i."""
    bounds = (round(m * (at / count) ** 0.5) for at in range(count + 1))
    return list(itertools.pairwise(bounds))
