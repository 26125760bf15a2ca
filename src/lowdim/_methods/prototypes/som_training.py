"""Laying a grid of prototypes through the data."""

import math
import operator

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.threads import each, fold, spans, tick
from lowdim._core.types import Floats
from lowdim._data.table import Table
from lowdim._graph.kmeans.centres import Centres, filled
from lowdim._graph.kmeans.online import Schedule, present_rows
from lowdim._kernels.distances import pairwise
from lowdim._kernels.search import competition
from lowdim._methods.linear.principal_axes import principal_axes
from lowdim._methods.prototypes.som_grid import Grid, Neighbourhood

# A squared distance from products must be this many times their rounding error.
CLEARANCE = 1e4
# The Gram matrix of more rows would take too much memory.
MOST_ROWS = 4096


def dual_form(centres: Centres, start: Floats, epochs: int) -> "DualUnits | None":
    """`DualUnits`, if they are quicker than `Means.step` and give the same map."""
    means, (n, d) = centres.means, centres.points.shape
    pays = n <= min(d / 2, 2 * len(start) * epochs, MOST_ROWS)
    plain = means.norm == pairwise.EUCLIDEAN and means.radius is None
    if not (
        pays and plain and isinstance(centres.points, np.ndarray) and n == means.table.n
    ):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        dual = DualUnits(centres, start)
        return dual if dual.is_precise() else None


class DualUnits:
    """The batch rule on the rows' Gram matrix, for far fewer rows than columns.

    Each unit is a weighted mean of rows, or stays at its start until a row pulls on it.
    """

    def __init__(self, centres: Centres, start: Floats) -> None:
        self._centres, self._start = centres, start
        (n, d), m = centres.points.shape, len(start)
        self._rows = rows = centres.standardized(centres.points)
        self._strips = spans(d, n * (n + m) / 50, least=1024)
        self._weights = np.zeros((m, n), rows.dtype)
        units = centres.standardized(start)

        def of_strip(columns: slice) -> Floats:
            part = rows[:, columns]
            return np.vstack([part @ part.T, units[:, columns] @ part.T])

        products = fold(of_strip, operator.iadd, self._strips, "sums")
        self._gram, self._products = products[:n], products[n:]
        self._squares = np.einsum("ij,ij->i", units, units)

    def is_precise(self) -> bool:
        """Whether the products tell all rows apart. NaN and overflow also fail."""
        # |a − b|² > margin · (|a|² + |b|²), solved for a·b.
        margin = CLEARANCE * np.finfo(self._gram.dtype).eps
        halves = self._gram.diagonal() * ((1 - margin) / 2)
        clear = self._gram < np.add.outer(halves, halves)
        np.fill_diagonal(clear, True)
        return bool(clear.all() and np.isfinite(self._squares).all())

    def step(self, around: Neighbourhood) -> None:
        winners = (self._squares[:, None] / 2 - self._products).argmin(axis=0)
        won = winners == np.arange(len(self._start))[:, None]
        weights = around.smooth(won.astype(self._rows.dtype))
        pulled = weights.any(axis=1)
        weights = weights[pulled] / weights[pulled].sum(axis=1, keepdims=True)
        products = weights @ self._gram
        self._weights[pulled], self._products[pulled] = weights, products
        self._squares[pulled] = np.einsum("ij,ij->i", weights, products)

    def units(self) -> Floats:
        parts = each(lambda c: self._weights @ self._rows[:, c], self._strips)
        moved = self._centres.restored(np.hstack(parts))
        return np.where(self._weights.any(axis=1, keepdims=True), moved, self._start)


# The default grid stops growing here, so that time stays linear in N.
MOST_UNITS = 1024


def default_units(n: int) -> int:
    return min(MOST_UNITS, n, math.ceil(5 * math.sqrt(n)))


def principal_plane(centres: Centres, p: int) -> tuple[Floats, Floats]:
    """The sample's mean, and p principal axes, each one standard deviation long."""
    n, d = centres.points.shape
    enough = min(max(128, 2**19 // d), 4096)  # A start needs only rough axes.
    points = filled(centres.points[:: math.ceil(n / enough)], centres.origin)
    found = principal_axes(Table(centres.standardized(points)), p)
    axes = np.zeros((p, points.shape[1]))
    axes[: len(found.variances)] = found.components * np.sqrt(found.variances)[:, None]
    return centres.restored(found.mean.astype(np.float64)), axes * centres.means.scale


def shape_for(axes: Floats, units: int) -> tuple[int, int]:
    """Two sides in the proportion of the data's spread, but at most 4 to 1."""
    long, short = np.linalg.norm(axes, axis=1).tolist()
    ratio = long / max(short, long / 4) if long else 1
    side = max(1, round(math.sqrt(units / ratio)))
    return max(side, 2, round(units / side)), side


def flat_start(grid: Grid, mean: Floats, axes: Floats) -> Floats:
    """The grid with the data's mean and spread, its longest side on the first axis."""
    offsets = grid.positions - grid.positions.mean(axis=0)
    deviation = offsets.std(axis=0)
    standard = (offsets / np.maximum(deviation, 0.5))[
        :, np.argsort(-deviation, stable=True)
    ]
    return mean + np.einsum("ij,jk->ik", standard, axes)


def batch_training(
    centres: Centres, points: Floats, grid: Grid, widths: Schedule, epochs: int
) -> Floats:
    """In each epoch, every unit becomes the mean of the rows won around it."""
    schedule = widths.at(np.linspace(1, 0, epochs)[::-1]).tolist()
    dual = dual_form(centres, points, epochs)
    for epoch, width in enumerate(schedule, 1):
        around = Neighbourhood(grid, width)
        if dual:
            dual.step(around)
        else:
            points = centres.means.step(points, around).improved
        tick("epochs", epoch, epochs)
    return dual.units() if dual else points


def kohonen(
    centres: Centres,
    start: Floats,
    grid: Grid,
    widths: Schedule,
    steps: int,
    rng: np.random.Generator,
) -> Floats:
    """Each row pulls every unit, by less the farther it is from the winner's site."""
    positions = norms.pack(grid.positions.astype(start.dtype))
    schedules = Schedule(0.5, 0.01), widths
    return present_rows(
        centres, start, competition.on_grid, positions, schedules, steps, rng
    )
