"""Fitting a plane to each cell of the rows, and the cells to the planes."""

import operator

import numpy as np

from lowdim._input.table import Table
from lowdim._numerics.lists import order_by_label
from lowdim._numerics.principal_axes import principal_axes
from lowdim._quantization.means import Step
from lowdim._quantization.planes import Planes
from lowdim._runtime.threads import tick
from lowdim._runtime.types import Floats, Ints

# How many times random planes are turned, before the rows may change cells.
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
