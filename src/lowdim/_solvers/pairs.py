"""The weighted pairs that a map should honour, and how well a map does."""

import dataclasses
from typing import NamedTuple

import numpy as np

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats
from lowdim._kernels import stress


class Sums(NamedTuple):
    """For each row, sums over its pairs. w includes the weighting, such as 1/δ."""

    error: Floats  # Σw(δ − d)²
    delta_squared: Floats
    d_squared: Floats
    delta: Floats
    d: Floats
    weight: Floats

    def relative_error(self) -> float:
        """Σw(δ − d)² / Σwδ²."""
        total = self.delta_squared.sum()
        return float(self.error.sum() / total) if total > 0 else 0.0

    def shares(self) -> Floats:
        """Each row's part of the error. They add up to 1."""
        total = self.error.sum()
        return (
            self.error / total
            if total > 0
            else np.full_like(self.error, 1 / len(self.error))
        )

    def correlation(self) -> float:
        """Pearson's r between δ and d, over the unweighted pairs of distinct rows."""
        error, xx, yy, x, y, n = (part.sum() for part in self)
        n -= len(self.weight)
        covariance = (xx + yy - error) / 2 - x * y / n
        spreads = (xx - x * x / n) * (yy - y * y / n)
        if spreads <= 1e-14 * xx * yy:  # All distances are equal, in one space or both.
            return float(error <= 1e-14 * xx)
        return float(np.clip(covariance / np.sqrt(spreads), -1, 1))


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

    def by_axis(self, places: Floats) -> Floats:
        """A copy of an (m, p) map as the kernels take it: (p, m), in δ's precision."""
        return np.array(places.T, self.delta.dtype, order="C")

    def sums(
        self,
        places: Floats,
        *,
        points: Floats | None = None,
        reach: float = 1.0,
        exact: bool = True,
    ) -> Sums:
        """`places` go with δ's columns, and `points`, if they differ, with its rows.

        The arithmetic is float64 if `exact`, and else in δ's precision.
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
            stress.row_sums(
                delta, weights, self.weighting, reach, own[rows], Y, out[rows]
            )

        each(add_up, spans(len(self), 10 * Y.size))
        return Sums(*out.T)
