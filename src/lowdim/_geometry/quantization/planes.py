"""Each row's nearest plane and its place on it, on plain arrays."""

import functools
import math

import numpy as np

from lowdim._core.types import Floats, Ints
from lowdim._geometry import norms
from lowdim._geometry.quantization.winners import middle_of
from lowdim._kernels import cells, pairwise, planes


class Planes:
    """(m, d) means and (m, p, d) orthonormal axes, in the precision of the rows.

    `scale` is a power of two, of the order of the data's spread. Coordinates and
    distances come as multiples of it.
    """

    def __init__(self, means: Floats, axes: Floats, scale: float) -> None:
        self.means, self.axes, self.scale = means, axes, scale
        self.cost = 40 + means.shape[1] + (means.size + axes.size) / 50

    def nearest(self, rows: Floats) -> Ints:
        """Of planes that are equally near, the one with the nearest mean wins."""
        centre, panels, halves = self._search
        (n_panels, lines, width), p = panels.shape, self.axes.shape[1]
        scratch = np.empty(cells.TILE_ROWS * (n_panels * width + lines + p), rows.dtype)
        labels = np.empty(len(rows), np.intp)
        planes.nearest(rows, *self._mosaic, centre, panels, halves, scratch, labels)
        return labels

    def project(self, rows: Floats, labels: Ints) -> tuple[Floats, Floats]:
        """The rows' coordinates on these planes, and squared distances from them."""
        _, p, d = self.axes.shape
        points, squares = np.empty((len(rows), p), rows.dtype), np.empty(len(rows))
        scratch = np.empty(d, rows.dtype)
        planes.project(rows, *self._mosaic, labels, scratch, points, squares)
        return points, squares

    def moments(self, rows: Floats, labels: Ints) -> tuple[float, Floats]:
        """The sum of the squared distances, and (m, 1 + p, d) sums by cell.

        Those are of the offsets from the mean, and of these times each coordinate.
        """
        m, p, d = self.axes.shape
        sums, scratch = np.zeros((m, 1 + p, d), rows.dtype), np.empty(d + p, rows.dtype)
        squares = planes.add_moments(rows, *self._mosaic, labels, scratch, sums)
        return squares, sums.astype(np.float64, copy=False)

    @property
    def _mosaic(self) -> tuple[Floats, Floats, float]:
        return self.means, self.axes, 1 / self.scale

    @functools.cached_property
    def _search(self) -> tuple[Floats, Floats, Floats]:
        """The centre, the panels and the halves that `planes.nearest` describes."""
        (m, p, d), centre = self.axes.shape, middle_of(self.means)
        lanes = pairwise.panel_width(self.means) // 2
        lines = np.zeros((1 + p, m + -m % lanes, d + 1), self.means.dtype)
        lines[0, :m, :d] = (centre - self.means) / self.scale
        lines[1:, :m, :d] = self.axes.swapaxes(0, 1)
        lines[..., d] = np.einsum("kij,ij->ki", lines[..., :d], lines[0, :, :d])
        lines[0, :, d] /= 2
        halves = lines[0, :, d].copy()
        lines[0, m:, d] = math.inf
        return centre, norms.pack(lines.reshape(-1, d + 1)), halves
