"""Laying a grid of prototypes through the data."""

import math

import numpy as np

from lowdim._core.table import Table
from lowdim._core.threads import tick
from lowdim._core.types import Floats
from lowdim._numerics.principal_axes import principal_axes
from lowdim._quantization.centres import Centres, filled
from lowdim._quantization.grid import Grid, Neighbourhood
from lowdim._quantization.online import Schedule
from lowdim._som.dual import mixtures_for

# The default grid stops growing here, so that time stays linear in N.
MOST_UNITS = 1024


def default_units(n: int) -> int:
    return min(MOST_UNITS, n, math.ceil(5 * math.sqrt(n)))


def principal_plane(centres: Centres, p: int) -> tuple[Floats, Floats]:
    """The sample's mean, and p principal axes, each one standard deviation long."""
    n, d = centres.points.shape
    enough = min(max(128, 2**19 // d), 4096)  # A start needs only rough axes.
    points = filled(centres.points[:: math.ceil(n / enough)], centres.origin)
    scale = centres.means.scale
    found = principal_axes(Table((points - centres.origin) / scale), p)
    axes = np.zeros((p, points.shape[1]))
    axes[: len(found.variances)] = found.components * np.sqrt(found.variances)[:, None]
    return centres.origin + found.mean * np.float64(scale), axes * scale


def shape_for(axes: Floats, units: int) -> tuple[int, int]:
    """Two sides in the proportion of the data's spread, but at most 4 to 1."""
    long, short = np.linalg.norm(axes, axis=1).tolist()
    ratio = long / max(short, long / 4) if long else 1
    side = max(1, round(math.sqrt(units / ratio)))
    return max(side, 2, round(units / side)), side


def flat_start(grid: Grid, mean: Floats, axes: Floats) -> Floats:
    """The grid with the data's mean and spread, its longest side on the first axis."""
    offsets = grid.positions - grid.positions.mean(axis=0)
    spread = offsets.std(axis=0)
    standard = (offsets / np.maximum(spread, 0.5))[:, np.argsort(-spread, stable=True)]
    return mean + np.einsum("ij,jk->ik", standard, axes)


def batch_training(
    centres: Centres, points: Floats, grid: Grid, widths: Schedule, epochs: int
) -> Floats:
    """In each epoch, every unit becomes the mean of the rows won around it."""
    schedule = widths.at(np.linspace(1, 0, epochs)[::-1]).tolist()
    mixtures = mixtures_for(centres, points, epochs)
    for epoch, width in enumerate(schedule, 1):
        around = Neighbourhood(grid, width)
        if mixtures:
            mixtures.step(around)
        else:
            points = centres.means.step(points, around).improved
        tick("epochs", epoch, epochs)
    return mixtures.units() if mixtures else points
