"""Each row's nearest plane and its place on it, on plain arrays."""

import functools
import operator

import numpy as np

from lowdim._core.numerics.lists import order_by_label
from lowdim._core.threads import tick
from lowdim._core.types import Floats, Ints
from lowdim._data.table import Table
from lowdim._graph.kmeans.means import Step
from lowdim._graph.kmeans.winners import lay_out
from lowdim._kernels.search import cells, planes
from lowdim._methods.linear.principal_axes import principal_axes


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


# Steps of subspace iteration from random planes, before the rows may change cells.
FIRST_TURNS = 2


def principal_planes(
    rows: Floats, labels: Ints, centres: Floats, p: int, scale: float
) -> Planes:
    """One PCA for each cell. An empty cell gets any plane through its centre."""
    m, d = centres.shape
    means, axes = centres.copy(), np.empty((m, p, d), rows.dtype)
    order = order_by_label(labels)
    ends = np.bincount(labels, minlength=m).cumsum()
    for cell, members in enumerate(np.split(order, ends[:-1])):
        axes[cell] = np.eye(p, d)
        if len(members):
            # Repeating all rows alike changes no axis, and lets a few rows have p.
            repeated = np.tile(members, 1 + p // len(members))
            found = principal_axes(Table(rows.take(repeated, axis=0)), p)
            means[cell], axes[cell] = found.mean, found.components
        tick("fitting planes", cell + 1, m)
    return Planes(means, axes, scale)


def rough_planes(
    table: Table,
    labels: Ints,
    centres: Floats,
    p: int,
    scale: float,
    rng: np.random.Generator,
) -> Planes:
    """Close to `principal_planes`, at a small part of the cost."""
    m, d = centres.shape
    axes = np.linalg.qr(rng.standard_normal((p, d)).T)[0].T
    planes = Planes(centres, np.full((m, p, d), axes, centres.dtype), scale)
    for _ in range(FIRST_TURNS):
        planes = reconstruction_step(table, planes, labels).improved
    return planes


def reconstruction_step(
    table: Table, planes: Planes, cells: Ints | None = None
) -> Step:
    """Give each row to its nearest plane, and turn each plane toward its rows.

    The turn is one step of subspace iteration. Like a full PCA it never raises the
    error, and it needs no d × d matrix. The error is the mean over all entries.
    If `cells` are given, the rows stay in them.
    """
    m = len(planes.means)

    def summarize(block: Floats, rows: slice) -> tuple[float, Ints, Floats]:
        labels = planes.nearest(block) if cells is None else cells[rows]
        squares, sums = planes.moments(block, labels)
        return squares, np.bincount(labels, minlength=m), sums

    squares, counts, sums = table.reduce(
        summarize,
        lambda a, b: tuple(map(operator.add, a, b)),
        cost=planes.cost,
        least=max(96, 2 * m),
    )
    error = squares / (table.n * table.d) * planes.scale**2
    return Step(error, planes.turned(counts, sums))
