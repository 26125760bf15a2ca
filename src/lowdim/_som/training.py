"""Laying a grid of prototypes through the data."""

import math

import numpy as np

from lowdim._input.table import Table
from lowdim._kernels.search import competition
from lowdim._numerics import norms
from lowdim._numerics.principal_axes import principal_axes
from lowdim._quantization.centres import Centres, filled
from lowdim._quantization.online import Schedule, present_rows
from lowdim._runtime.threads import tick
from lowdim._runtime.types import Floats
from lowdim._som.dual import dual_form
from lowdim._som.grid import Grid, Neighbourhood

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
