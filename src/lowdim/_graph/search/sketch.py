"""Cheap coordinates, between which no distance exceeds the true one."""

import functools
from typing import Annotated

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.records import Record, record
from lowdim._core.types import Floats, Precision
from lowdim._kernels.distances import pairwise

# Enough rows for rough axes, and the numbers of axes that are tried: whole vectors.
SAMPLE_ROWS = 2000
WIDTHS = (32, 48, 64, 96, 128, 192, 256)
# Most data needs no more axes than this, so they are found first. If they keep less
# than this share, even all of them will not keep enough.
USUAL_WIDTH, HOPELESS = 128, 1 / 3

# So many rows are held out, to choose the number of axes by.
VALIDATION_ROWS = 32
# A rough median needs few rows: the first for the origin, the second for the zoom.
MEDIAN_ROWS = (31, 255)

# Axes are of no use if they keep less than this share of the squared distance between
# near rows.
LEAST_KEPT = 0.5

# Far beyond any row that matters, and small enough to square in float32.
FARTHEST = 1e15

# A direction with less than this share of the largest variance is only rounding.
FLAT = 1e-9


@record("sketch")
class Sketch(Record):
    """Rows, centred and zoomed, and then projected on orthonormal `axes` if any."""

    origin: Annotated[Floats, "d"]
    zoom: float
    axes: Annotated[Floats | None, "w d"]

    @property
    def shape(self) -> tuple[int, int]:
        d = len(self.origin)
        return d, d if self.axes is None else len(self.axes)

    def __call__(self, points: Floats, dtype: Precision) -> Floats:
        offsets = np.subtract(points, self.origin)
        with np.errstate(over="ignore"):
            offsets *= self.zoom
        offsets = offsets.clip(-FARTHEST, FARTHEST, offsets).astype(dtype, copy=False)
        if self.axes is None:
            return offsets
        # Unlike BLAS, the kernel rounds a row the same way in any batch.
        out = np.empty((len(offsets), len(self.axes)), dtype)
        pairwise.fill(offsets, self._panels, pairwise.PRODUCTS, out, len(self.axes))
        return out

    @functools.cached_property
    def _panels(self) -> Floats:
        assert self.axes is not None
        return norms.pack(self.axes)


def fit_sketch(points: Floats, kept: float, rng: np.random.Generator) -> Sketch:
    """Wide rows get axes that keep about this share of near rows' squared distances."""
    sample = points[rng.choice(len(points), min(len(points), SAMPLE_ROWS), False)]
    # Medians, so that an outlier moves neither the origin nor the zoom.
    origin = np.median(sample[: MEDIAN_ROWS[0]], axis=0)
    size = np.median(np.abs(sample[: MEDIAN_ROWS[1]] - origin).max(axis=1))
    plain = Sketch(origin=origin, zoom=1 / norms.power_of_two(float(size)), axes=None)
    widths = [width for width in WIDTHS if 2 * width <= min(sample.shape)]
    if kept == 1 or not widths:
        return plain
    axes = _axes_for_neighbours(plain(sample, np.float32), widths, kept, rng)
    return Sketch(origin=origin, zoom=plain.zoom, axes=axes)


def _axes_for_neighbours(
    sample: Floats, widths: list[int], kept: float, rng: np.random.Generator
) -> Floats | None:
    """Principal axes, as many as keep the steps from held-out rows to their nearest."""
    held, rest = sample[:VALIDATION_ROWS], sample[VALIDATION_ROWS:]
    steps = _directions(held - rest[norms.between(held, rest).argmin(axis=1)])
    directions = _directions(rest)
    for most in sorted({min(USUAL_WIDTH, widths[-1]), widths[-1]}):
        axes = _leading_axes(directions, most, rng)
        shares = np.cumsum(np.square(steps @ axes.T).mean(axis=0))
        for width in widths:
            if width <= most and shares[width - 1] >= kept:
                return np.ascontiguousarray(axes[:width])
        if shares[-1] < HOPELESS:
            break
    return np.ascontiguousarray(axes) if shares[-1] >= LEAST_KEPT else None


def _directions(offsets: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", offsets, offsets, dtype=np.float64))
    return offsets / np.maximum(lengths, 1e-30)[:, None].astype(offsets.dtype)


def _leading_axes(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Two steps of subspace iteration. Rough axes do, if they are orthonormal."""
    axes = rows[rng.choice(len(rows), count, replace=False)]
    for _ in range(2):
        images = ((axes @ rows.T) @ rows).astype(np.float64)
        values, turn = np.linalg.eigh(images @ images.T)
        # A direction that only rounding gives becomes a row of zeros.
        values[values <= FLAT * values[-1]] = np.inf
        axes = ((turn / np.sqrt(values)).T @ images)[::-1].astype(np.float32)
    return axes
