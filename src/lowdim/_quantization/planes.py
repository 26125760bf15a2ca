"""Each row's nearest plane and its place on it, on plain arrays."""

import functools

import numpy as np

from lowdim._kernels.search import cells, planes
from lowdim._neighbors.winners import lay_out
from lowdim._runtime.types import Floats, Ints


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

    def turned(self, counts: Ints, sums: Floats) -> "Planes":
        """Planes that fit the cells of these `moments` better. It uses up `sums`."""
        means, axes = np.empty_like(self.means), np.empty_like(self.axes)
        planes.turn(*self._mosaic, counts, sums, means, axes)
        return Planes(means, axes, self.scale)

    @property
    def _mosaic(self) -> tuple[Floats, Floats, float]:
        return self.means, self.axes, 1 / self.scale

    @functools.cached_property
    def _search(self) -> tuple[Floats, Floats, Floats]:
        return lay_out(self.means, self.axes, self.scale)
