"""The kernel's shortlists, and the cells that fill them, on plain arrays."""

from typing import NamedTuple

import numpy as np

from lowdim._core.alignment import aligned_zeros
from lowdim._core.numerics.lists import order_by_label
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import Keys
from lowdim._kernels.distances import pairwise
from lowdim._kernels.search import shortlists


class Layout(NamedTuple):
    """The cells, as `shortlists.scan` reads them. `norm` is one that needs no root."""

    norm: int
    centres: Floats
    panels: Floats
    members: Ints
    starts: Ints


def lay_out(
    points: Floats, cell_of: Ints, centres: Floats, norm: int, keys: Keys
) -> Layout:
    """No cell may be empty. Early members win ties, so they go in order of `keys`."""
    width, sizes = pairwise.panel_width(points), np.bincount(cell_of)
    starts = np.concatenate([[0], np.cumsum(-(-sizes // width))]).astype(np.intp)
    order = np.argsort(keys) if len(keys) else np.arange(len(cell_of))
    order = order[order_by_label(cell_of[order])]
    slots = np.arange(len(order)) + (
        width * starts[:-1] - sizes.cumsum() + sizes
    ).repeat(sizes)
    members = np.full((starts[-1], width), -1, np.int32)
    members.ravel()[slots] = order
    panels = aligned_zeros((starts[-1], points.shape[1] + 1, width), points.dtype)
    cells = np.arange(len(sizes)).repeat(np.diff(starts))

    def fill(some: slice) -> None:
        shortlists.lay_out(
            points, members[some], centres, cells[some], norm, panels[some]
        )

    each(fill, spans(len(panels), panels[0].size))
    return Layout(norm, centres, panels, members, starts)


class Lists:
    """The `length` best candidates so far for each of some points."""

    def __init__(self, layout: Layout, points: Floats, length: int) -> None:
        self.layout, self.points, self.length = layout, points, length
        n, d = points.shape
        self.keys = np.zeros((n, 2 * length + layout.panels.shape[2]), np.uint64)
        self.counts, self.limits = np.zeros(n, np.intp), np.full(n, np.inf, np.float32)
        self.scratch = np.empty((shortlists.TILE_ROWS, d), points.dtype)

    def visit(self, visitors: Ints, cells: Ints) -> None:
        lists = self.length, self.keys, self.counts, self.limits
        norm, centres, panels, _, starts = self.layout
        layout = norm, centres, panels, starts
        shortlists.scan(self.points, visitors, cells, *layout, *lists, self.scratch)

    def radii(self) -> Floats:
        squared = self.layout.norm == pairwise.SQUARES
        return np.sqrt(self.limits) if squared else self.limits

    def candidates(self) -> Ints:
        """Each full list's points, best first. A key's lower half is a slot."""
        return self.members(np.sort(self.keys[:, : self.length]))

    def members(self, keys: Keys) -> Ints:
        return self.layout.members.take(keys.astype(np.uint32))


def nearest_in_own_cell(points: Floats, cell_of: Ints, keys: Keys, k: int) -> Ints:
    """Each point's k nearest in its cell, itself included, and again if too few."""
    cell_of = (np.cumsum(np.bincount(cell_of) > 0) - 1)[cell_of]
    lasts = np.zeros(cell_of.max() + 1, np.intp)
    np.maximum.at(lasts, cell_of, np.arange(len(points)))
    layout = lay_out(points, cell_of, points[lasts], pairwise.SQUARES, keys)
    order = layout.members[layout.members >= 0]
    nearest = np.empty((len(points), k), np.int32)

    def search(some: slice) -> None:
        own = order[some]
        lists = Lists(layout, points[own], k)
        lists.visit(np.arange(len(own)), cell_of[own])
        found = lists.members(lists.keys[:, :k])
        nearest[own] = np.where(
            np.arange(k) < lists.counts[:, None], found, own[:, None]
        )

    each(search, spans(len(points), 200 + points.size / len(lasts) / 20))
    return nearest
