"""How each metric on vectors is computed.

To add a metric, subclass `Norm` or `Direct`, and enter it in `FORMULAS`.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from lowdim._core.inputs import first_cell
from lowdim._core.types import Floats
from lowdim._kernels import pairwise
from lowdim._numerics import norms

EARTH_RADIUS_KM = 6371.0088


@dataclasses.dataclass(frozen=True)
class Formula:
    @property
    def degree(self) -> int:
        """The power of a short length with which the distance grows."""
        return 1

    def check(self, rows: Floats, first_row: int) -> None:
        """Raise ValueError for rows on which the metric is undefined."""

    def lift(self, rows: Floats) -> Floats:
        """The rows, reduced to what the metric sees of them."""
        return rows


@dataclasses.dataclass(frozen=True)
class Norm(Formula):
    """A rising function of one of the kernel's norms, between lifted rows.

    Lifted rows are divided by `scale` before the kernel sees them.
    """

    norm: int = pairwise.EUCLIDEAN

    @property
    def degree(self) -> int:
        return 2 if self.norm == pairwise.SQUARES else 1

    def whitening(self, rows: Floats) -> Floats | None:
        """A matrix, or a diagonal, that the fit estimates and applies to all rows."""
        return None

    def unit(self, scale: float) -> float:
        return scale**self.degree

    def finish(self, raw: Floats, scale: float) -> None:
        """Turn the kernel's output into multiples of `unit`, in place."""


@dataclasses.dataclass(frozen=True)
class Cosine(Norm):
    """1 − cos θ is half the squared distance between unit vectors."""

    norm: int = pairwise.SQUARES

    def check(self, rows: Floats, first_row: int) -> None:
        _refuse(~rows.any(axis=1), first_row, "cosine", "all zero")

    def lift(self, rows: Floats) -> Floats:
        rows = rows / np.abs(rows).max(axis=1, keepdims=True).astype(np.float64)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def unit(self, scale: float) -> float:
        return scale**2 / 2


class Correlation(Cosine):
    def check(self, rows: Floats, first_row: int) -> None:
        _refuse(np.ptp(rows, axis=1) == 0, first_row, "correlation", "constant")

    def lift(self, rows: Floats) -> Floats:
        return super().lift(rows - rows.mean(axis=1, keepdims=True, dtype=np.float64))


class Haversine(Norm):
    """The arc over the chord between two points of the unit sphere."""

    def check(self, rows: Floats, first_row: int) -> None:
        need = (
            "The haversine metric takes two columns, latitude and longitude in degrees"
        )
        if rows.shape[1] != 2:
            raise ValueError(f"{need}, but X has {rows.shape[1]}.")
        if (outside := np.abs(rows) > (90, 360)).any():
            row, column = first_cell(rows, outside)
            raise ValueError(
                f"{need}, but row {first_row + row} has a "
                f"{('latitude', 'longitude')[column]} of {rows[row, column]:g}. "
                "Are the columns swapped?"
            )

    def lift(self, rows: Floats) -> Floats:
        latitude, longitude = np.radians(rows.T, dtype=np.float64)
        ring = np.cos(latitude)
        axes = (ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude))
        return np.column_stack(axes)

    def unit(self, scale: float) -> float:
        return EARTH_RADIUS_KM * scale

    def finish(self, raw: Floats, scale: float) -> None:
        raw *= scale / 2
        np.arcsin(np.minimum(raw, 1, out=raw), out=raw)
        raw *= 2 / scale


class Standardized(Norm):
    def whitening(self, rows: Floats) -> Floats:
        spread = (rows - rows[0].astype(np.float64)).std(axis=0, ddof=len(rows) > 1)
        return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)


class Mahalanobis(Standardized):
    """Directions in which the training rows do not vary are ignored."""

    def whitening(self, rows: Floats) -> Floats:
        # Standardising first keeps a column in small units from passing for noise.
        standardize = super().whitening(rows)
        shifted = (rows - rows[0].astype(np.float64)) * standardize
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(shifted, rowvar=False)))
        variances[variances <= 1e-12 * variances[-1]] = np.inf
        return axes.T * standardize / np.sqrt(variances)[:, None]


@dataclasses.dataclass(frozen=True)
class Direct(Formula):
    """A metric that SciPy's cdist computes: a name, or a function of two rows."""

    metric: str | Callable[..., Any]

    @property
    def cost(self) -> float:
        """Nanoseconds a pair, beyond the arithmetic."""
        return 5000 if callable(self.metric) else 5

    def between(self, rows: Floats, reference: Floats, **options: float) -> Floats:
        from scipy.spatial.distance import cdist

        return cdist(rows, reference, self.metric, **options)


@dataclasses.dataclass(frozen=True)
class AnyMinkowski(Direct):
    order: float

    def between(self, rows: Floats, reference: Floats, **options: float) -> Floats:
        # A high power of a difference overflows, or vanishes, in the data's own units.
        scale = norms.power_of_two(float(np.ptp(reference, axis=0).max()))
        out = super().between(rows / scale, reference / scale, p=self.order)
        lost = (out < 1e-290 ** (1 / self.order)) | np.isinf(out)
        out *= scale
        if self.order > 1:  # Then it may do so even in those of the whole table.
            for at in np.flatnonzero(lost.any(axis=1)):
                out[at, lost[at]] = self._lengths(reference[lost[at]] - rows[at])
        return out

    def _lengths(self, offsets: Floats) -> Floats:
        """Each in the unit of its own largest entry."""
        peaks = np.abs(offsets).max(axis=1)
        offsets = offsets / np.where(peaks > 0, peaks, 1)[:, None]
        return peaks * np.linalg.norm(offsets, self.order, axis=1)


class Presence(Direct):
    """A metric on presence and absence, whatever the amounts."""

    def lift(self, rows: Floats) -> Floats:
        return (rows != 0).astype(np.float64)

    def between(self, rows: Floats, reference: Floats, **options: float) -> Floats:
        return super().between(rows != 0, reference != 0)


class BrayCurtis(Direct):
    """Σ|a − b| / Σ|a + b|."""

    def check(self, rows: Floats, first_row: int) -> None:
        _refuse(~rows.any(axis=1), first_row, "Bray-Curtis", "all zero")

    def between(self, rows: Floats, reference: Floats, **options: float) -> Floats:
        # The kernel packs its second argument, so that should be the small block.
        differences = norms.between(reference, rows, pairwise.MANHATTAN)
        if min(rows.min(), reference.min()) < 0:
            differences /= norms.between(reference, -rows, pairwise.MANHATTAN)
        else:
            differences /= reference.sum(axis=1)[:, None] + rows.sum(axis=1)
        return differences.T


class JensenShannon(Direct):
    def check(self, rows: Floats, first_row: int) -> None:
        undefined = (rows < 0).any(axis=1) | ~rows.any(axis=1)
        _refuse(undefined, first_row, "Jensen-Shannon", "all zero or negative anywhere")

    def between(self, rows: Floats, reference: Floats, **options: float) -> Floats:
        # Between proportional rows, SciPy takes the root of a rounding error below 0.
        return np.nan_to_num(super().between(rows, reference), copy=False)


def _refuse(undefined: Any, first_row: int, metric: str, fault: str) -> None:
    if undefined.any():
        rows = (first_row + np.flatnonzero(undefined)).tolist()
        raise ValueError(
            f"The {metric} distance is undefined for rows that are {fault}, such as "
            f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:10]))}. "
            "Drop them, or choose another metric."
        )


FORMULAS: dict[str, Formula] = {
    "euclidean": Norm(pairwise.EUCLIDEAN),
    "minkowski": Norm(pairwise.EUCLIDEAN),  # As in SciPy, whose default order is 2.
    "sqeuclidean": Norm(pairwise.SQUARES),
    "manhattan": Norm(pairwise.MANHATTAN),
    "cityblock": Norm(pairwise.MANHATTAN),
    "chebyshev": Norm(pairwise.CHEBYSHEV),
    "cosine": Cosine(),
    "correlation": Correlation(),
    "haversine": Haversine(),
    "seuclidean": Standardized(),
    "mahalanobis": Mahalanobis(),
    "braycurtis": BrayCurtis("braycurtis"),
    "canberra": Direct("canberra"),
    "hamming": Direct("hamming"),
    "matching": Direct("hamming"),
    "jensenshannon": JensenShannon("jensenshannon"),
    "dice": Presence("dice"),
    "jaccard": Presence("jaccard"),
    "rogerstanimoto": Presence("rogerstanimoto"),
    "russellrao": Presence("russellrao"),
    "sokalsneath": Presence("sokalsneath"),
    "yule": Presence("yule"),
}

NORM_OF_ORDER = {
    0.5: pairwise.ROOTS,
    1: pairwise.MANHATTAN,
    2: pairwise.EUCLIDEAN,
    np.inf: pairwise.CHEBYSHEV,
}
