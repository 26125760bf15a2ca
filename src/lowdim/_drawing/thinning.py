"""Which rows to draw, where there are too many to draw all."""

from collections.abc import Sequence

import numpy as np

from lowdim._core.types import Bools, Floats, Ints

# A class keeps this many rows, which are enough to show where it lies.
CLASS_ROWS = 100


def thinned(
    maps: Sequence[Floats], classes: Sequence[Ints], size: int, cells: int
) -> tuple[Ints, Ints]:
    """A random sample of `size` rows, and the other rows that must be seen too.

    Those are one for each of a map's `cells` that the sample leaves empty, and enough
    of each small class. Each of the `classes` has a code from 0 for every row.
    """
    n = len(maps[0])
    order = np.random.default_rng(0).permutation(n)
    is_needed = np.zeros(n, bool)
    for points in maps:
        is_needed |= _first_of_each(cell_of(points, cells)[order], 1)
    for codes in classes:
        # Thousands of classes would otherwise keep every row.
        each = min(CLASS_ROWS, size // (len(classes) * (int(codes.max()) + 1)))
        is_needed |= _first_of_each(codes[order], each)
    return order[:size], order[size:][is_needed[size:]]


def cell_of(points: Floats, cells: int) -> Ints:
    """Where each point lies in an even grid of about so many cells."""
    side = round(cells ** (1 / points.shape[1]))
    cell = np.zeros(len(points), np.intp)
    for axis in points.T.astype(np.float64):
        steps = (axis - axis.min()) * ((side - 0.5) / (np.ptp(axis) or 1))
        cell = cell * side + steps.astype(np.intp)
    return cell


def _first_of_each(codes: Ints, count: int) -> Bools:
    """Whether each entry is among the first `count` with its code."""
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    ranks = np.empty(len(codes), np.intp)
    ranks[order] = np.arange(len(codes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return ranks < count
