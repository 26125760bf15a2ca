"""Each row's nearest prototypes under one of the kernels' norms, on plain arrays."""

import functools
import math

import numpy as np

from lowdim import _kernels
from lowdim._core.alignment import aligned_zeros
from lowdim._core.numerics import norms
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.space import LEAST_BLOCK
from lowdim._data.spaces.vector_space import IN_RANGE
from lowdim._data.table import Table
from lowdim._graph.search.points import Grid
from lowdim._graph.search.shortlists import Centres
from lowdim._kernels.distances import pairwise
from lowdim._kernels.search import cells, competition, shortlists

# A hint is checked against at most so many prototypes, or else a full search is made.
MOST_HINTED = 64

# Prototypes with this many entries in all are first searched on bytes, and the nearest
# few are then measured in full.
BYTES_MIN_ENTRIES, SHORTLISTED = 2**16, 8


class Winners:
    """Prototypes, laid out for searching. NaN in a row is left out of its distances.

    `scale` is a power of two, of the order of the data's spread. Distances come as
    multiples of it.
    """

    def __init__(self, prototypes: Floats, scale: float, norm: int) -> None:
        self.prototypes, self.scale, self.norm = prototypes, scale, norm
        m, d = prototypes.shape
        self.cost = 20 + d + m * (0.1 + d / 50) * (1 + 3 * (norm != pairwise.EUCLIDEAN))
        self._neighbours: tuple[Ints, Floats] | None = None
        self._zoom, no_axes = 1 / scale, np.empty((m, 0, d), prototypes.dtype)
        self._centre, self._panels, _ = lay_out(prototypes, no_axes, scale)

    def expect_hints(self) -> None:
        """List each prototype's nearest others, against which a hint is checked."""
        m, d = self.prototypes.shape
        k = min(m, MOST_HINTED, int(self.cost / (4 + d / 8)))
        with np.errstate(over="ignore"):  # Then no hint is taken.
            zoomed = self.prototypes * self._zoom

        def nearest(some: Floats) -> tuple[Floats, Ints]:
            # The lists are long, so NumPy's selection beats `smallest`, which inserts.
            squares = norms.between(some, zoomed, pairwise.SQUARES)
            rows, best = np.arange(len(some))[:, None], squares.argpartition(k - 1)
            best = best[rows, squares[rows, best[:, :k]].argsort()]
            return squares[rows, best], best

        separations, neighbours = Table(zoomed).map(
            nearest, cost=2 * self.cost + 4 * m, least=2 * LEAST_BLOCK
        )
        self._neighbours = neighbours, separations

    def find(
        self, rows: Floats, k: int = 1, hints: Ints | None = None
    ) -> tuple[Floats, Ints]:
        """The float64 distances of each row's k nearest, ascending, and their numbers.

        `hints` are guesses at the nearest. They change only the time taken.
        """
        if self.norm != pairwise.EUCLIDEAN:
            return self._measure_all(rows, k)
        squares = np.empty((len(rows), k))
        labels = np.full((len(rows), k), -1, np.intp)
        search = rows, self.prototypes
        if hints is not None and self._neighbours:
            labels[:, 0] = hints
            cells.nearest_from_hints(
                *search, self._zoom, *self._neighbours, labels, squares
            )
        if k == 1 and self._bytes and (labels < 0).any():
            self._find_on_bytes(rows, *self._bytes, labels[:, 0], squares[:, 0])
        n_panels, lines, width = self._panels.shape
        scratch = np.empty(cells.TILE_ROWS * (n_panels * width + lines), rows.dtype)
        cells.nearest(
            *search, self._centre, self._zoom, self._panels, scratch, labels, squares
        )
        distances = np.sqrt(squares, out=squares)
        if not math.isfinite(distances.sum()):
            odd = ~np.isfinite(distances[:, -1])
            distances[odd], labels[odd] = self._measure_all(rows[odd], k)
        return distances, labels

    @functools.cached_property
    def _bytes(self) -> tuple[Grid, Centres] | None:
        points = self.prototypes
        is_large = points.size >= BYTES_MIN_ENTRIES and len(points) > 8 * SHORTLISTED
        pays = is_large and _kernels.dot_products
        in_range = IN_RANGE[0] < self.scale < IN_RANGE[1]
        grid = Grid.spanning(points) if pays and in_range else None
        return grid and (grid, Centres(grid.encode(points), shortlists.BYTES))

    def _find_on_bytes(
        self, rows: Floats, grid: Grid, centres: Centres, labels: Ints, squares: Floats
    ) -> None:
        """Fill in each label of −1 whose winner no rounding could have changed."""
        left = np.flatnonzero(labels < 0).astype(np.int32)
        rough, listed = centres.nearby(grid.encode(rows)[left], SHORTLISTED)
        measured = np.empty(listed.shape, rows.dtype)
        shortlists.measure(
            rows, left, pairwise.SQUARES, self.prototypes, listed, measured
        )
        least, at = norms.smallest(measured, 2)
        first, second = np.sqrt(least.T, dtype=np.float64)
        unlisted = (rough[:, -1] - grid.worst_error) / grid.zoom
        margin = 1 + np.finfo(np.float32).eps * (rows.shape[1] + 8)
        clear = np.flatnonzero(margin * first < np.minimum(second, unlisted))
        labels[left[clear]] = listed[clear, at[clear, 0]]
        squares[left[clear]] = np.square(first[clear] * self._zoom)

    def _measure_all(self, rows: Floats, k: int) -> tuple[Floats, Ints]:
        distances = distances_between(rows, self.prototypes, self.scale, self.norm)
        return norms.smallest(distances, k)


def lay_out(
    points: Floats, axes: Floats, scale: float
) -> tuple[Floats, Floats, Floats]:
    """The centre, the panels and the halves that `cells.lay_out` describes."""
    (m, p, d), dtype, width = axes.shape, points.dtype, pairwise.panel_width(points)
    centre = np.empty(d, dtype)
    halves = np.zeros(m + -m % (width // 2 if p else width), dtype)
    n_panels = math.ceil((1 + p) * len(halves) / width)
    panels = aligned_zeros((n_panels, d + 1, width), dtype)
    cells.lay_out(points, axes, 1 / scale, centre, panels, halves)
    return centre, panels, halves


def distances_between(rows: Floats, others: Floats, scale: float, norm: int) -> Floats:
    """(n, m) in float64 and in multiples of `scale`, over each row's known columns."""
    rows, others = (np.multiply(x, 1 / scale, dtype=np.float64) for x in (rows, others))
    if not math.isnan(rows.sum()):
        return norms.between(rows, others, norm)
    panels = norms.pack(others)
    out = np.empty((len(rows), len(panels) * panels.shape[2]))
    competition.partial_distances(rows, panels, len(others), norm, out)
    return np.ascontiguousarray(out[:, : len(others)])


def offset_sums(rows: Floats, labels: Ints, origins: Floats) -> Floats:
    """For each cell, the float64 sum of its rows' offsets from its origin."""
    sums = np.zeros(origins.shape)
    cells.add_offsets(rows, origins, labels, sums)
    return sums
