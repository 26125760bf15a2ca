"""Fitting a plane to each cell of the rows, and the cells to the planes."""

import operator

import numpy as np

from lowdim._core.table import Table
from lowdim._core.threads import tick
from lowdim._core.types import Floats, Ints
from lowdim._geometry.quantization.means import Step
from lowdim._geometry.quantization.planes import Planes
from lowdim._solvers.principal_axes import principal_axes


def principal_planes(
    rows: Floats, labels: Ints, centres: Floats, p: int, scale: float
) -> Planes:
    """One PCA for each cell. An empty cell gets any plane through its centre."""
    m, d = centres.shape
    means, axes = centres.copy(), np.empty((m, p, d), rows.dtype)
    order, ends = np.argsort(labels, stable=True), np.bincount(labels, minlength=m)
    for cell, members in enumerate(np.split(order, ends.cumsum()[:-1])):
        axes[cell] = np.eye(p, d)
        if len(members):
            # Repeating all rows alike changes no axis, and lets a few rows have p.
            repeated = np.tile(members, 1 + p // len(members))
            found = principal_axes(Table(rows.take(repeated, axis=0)), p)
            means[cell], axes[cell] = found.mean, found.components
        tick("fitting planes", cell + 1, m)
    return Planes(means, axes, scale)


def reconstruction_step(table: Table, planes: Planes) -> Step:
    """Give each row to its nearest plane, and turn each plane toward its rows.

    The turn is one step of subspace iteration. Like a full PCA it never raises the
    error, and it needs no d × d matrix. The error is the mean over all entries.
    """
    (m, _, d), scale = planes.axes.shape, planes.scale

    def summarize(rows: Floats, _: slice) -> tuple[float, Ints, Floats]:
        labels = planes.nearest(rows)
        points, squares = planes.project(rows, labels)
        counts = np.bincount(labels, minlength=m)
        return squares.sum(), counts, planes.moments(rows, labels, points)

    squares, counts, sums = table.reduce(
        summarize,
        lambda a, b: tuple(map(operator.add, a, b)),
        cost=planes.cost,
        least=max(96, 2 * m),
    )
    totals = sums[:, :1]
    shifts = totals / np.maximum(counts, 1)[:, None, None]
    images = (
        sums[:, 1:]
        - np.einsum("akd,ad->ak", planes.axes, shifts[:, 0])[..., None] * totals
    )
    axes = np.ascontiguousarray(np.linalg.qr(images.mT)[0].mT, table.dtype)
    means = (planes.means + shifts[:, 0] * scale).astype(table.dtype)
    return Step(squares / (table.n * d) * scale**2, Planes(means, axes, scale))
