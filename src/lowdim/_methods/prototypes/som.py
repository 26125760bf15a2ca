"""Kohonen's self-organizing map."""

import math
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.records import record
from lowdim._core.threads import each, running
from lowdim._core.types import Data, Floats, Init, Ints, Progress, Seed
from lowdim._data.options import (
    check_choice,
    check_count,
    check_epochs,
    check_positive,
    check_rng,
)
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.kmeans.centres import centres_for
from lowdim._graph.kmeans.codebook import Codebook, codebook_of
from lowdim._graph.kmeans.fitting import check_start, starting_points
from lowdim._graph.kmeans.online import ROWS_A_PROTOTYPE, Schedule
from lowdim._graph.kmeans.voronoi import Voronoi, read_vectors, skips_missing
from lowdim._graph.search.index import Index
from lowdim._methods.base.framed import Framed
from lowdim._methods.base.nearness import Nearness
from lowdim._methods.base.novelty import Scorer
from lowdim._methods.base.outliers import warn_of_lone_rows
from lowdim._methods.base.placer import Placer
from lowdim._methods.base.projection import Projection, common_fields
from lowdim._methods.prototypes import som_training as organizing
from lowdim._methods.prototypes.som_grid import Grid, Neighbourhood


@record("nearest")
class Nearest(Placer):
    cells: Annotated[Voronoi, "m d"]
    places: Annotated[Floats, "m p"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape[1], self.places.shape[1]

    @property
    def cost(self) -> float:
        return self.cells.cost

    @property
    def least_block(self) -> int:
        return self.cells.space.least_block

    def scorer(self, units: Floats | None) -> Scorer:
        if self.cells.missing:
            return NearestUnit(self.cells)
        return Nearness(Index(space=self.cells.space), k=1)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.cells.read(X, columns)

    def place(self, rows: Floats) -> Floats:
        return self.places.take(self.cells.nearest(rows)[1][:, 0], axis=0)


class NearestUnit(Nearness):
    """The cells search for it, since they can leave missing values out."""

    def __init__(self, cells: Voronoi) -> None:
        super().__init__(Index(space=cells.space), k=1)
        self.cells = cells

    def nearest_distances(self, rows: Floats, k: int) -> Floats:
        return self.cells.nearest(rows, k)[0] / self.space.unit


@record("som_result")
class SOMResult(Projection):
    """The map of `som`: a `Projection` with these fields.

    Each row lies at its best unit: `embedding` is ``positions[units]``. The m units
    are numbered in C order, so ``reshape(grid_shape)`` lays any value of theirs out
    as the grid.

    Attributes
    ----------
    codebook : Codebook
        The units' vectors, with each one's count of rows. Its `history` is empty.
    positions : ndarray of shape (m, p)
        The units' places. Unit (i, j) of a rectangular grid is at (i, j), and that
        of a hexagonal one at (i·√3/2, j), with ½ added to j where i is odd.
    units : ndarray of shape (N,)
        Each row's best unit.
    quantization_error : float
        The mean distance from a row to its best unit.
    topographic_error : float
        The share of rows whose two best units are not adjacent.
    umatrix : ndarray of shape grid_shape
        The mean distance from each unit's vector to those of the adjacent units.
    grid_shape : tuple of int
        The grid's sides.
    grid : "hexagonal" or "rectangular"
        The grid's kind.
    """

    codebook: Annotated[Codebook, "m d"]
    positions: Annotated[Floats, "m p"]
    units: Annotated[Ints, "n < m"]
    quantization_error: float
    topographic_error: float
    umatrix: Floats
    grid_shape: Annotated[tuple[int, ...], "p"]
    grid: Literal["hexagonal", "rectangular"]
    _metric: Metric

    _figures: ClassVar[tuple[str, ...]] = ("quantization_error", "topographic_error")

    def _summary(self) -> list[str]:
        sides = "x".join(map(str, self.grid_shape))
        return [f"{sides} {self.grid} grid", *super()._summary()]

    def _is_consistent(self) -> bool:
        umatrix = self.umatrix
        return umatrix.shape == self.grid_shape and umatrix.size == len(self.positions)

    def _why_rows_are_needed(self) -> str | None:
        return self.codebook._why_rows_are_needed()


# A batch epoch moves each unit all the way to its mean, so few are needed.
BATCH_EPOCHS = 20
# In grid steps. A narrower end fits the rows better, and keeps less order.
LAST_SIGMA = 0.65
# The online rule takes a row at a time, so it learns from a sample of this many.
ONLINE_ROWS = 100_000
# Steps by the metric's own rule, where the centre of a cell is not its mean.
OWN_STEPS = 3


def som(
    X: Data,
    grid_shape: tuple[int, ...] | None = None,
    *,
    grid: Literal["auto", "hexagonal", "rectangular"] = "auto",
    algorithm: Literal["batch", "online"] = "batch",
    sigma: float | tuple[float, float] | None = None,
    metric: Metric = UNSTATED,
    init: Init = "auto",
    epochs: int | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> SOMResult:
    """Lay a grid of units through the data, and map each row to its nearest unit.

    A row pulls on its nearest unit, and on those around it on the grid with the
    weight exp(−g² / 2σ²) at a distance g. As σ shrinks, the grid first finds its
    order and then its detail.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows. NaN is a missing value, which is left out of distances and means.
        That needs the Euclidean, Manhattan, Chebyshev or Minkowski(0.5) metric.
    grid_shape : tuple of 1, 2 or 3 ints, optional
        The grid's sides. The default has two, in proportion to the data's spread,
        and about 5√N units, up to 1,024.
    grid : "auto", "hexagonal" or "rectangular", default "auto"
        "auto" is hexagonal for two sides. On a rectangular grid, diagonal units are
        adjacent too.
    algorithm : "batch" or "online", default "batch"
        "batch" moves each unit to a weighted mean of all rows, once an epoch.
        "online" moves them after each row, of a sample of up to 100,000.
    sigma : float or (float, float), optional
        The last σ, or the first and the last, in steps of the grid. A lower last σ
        fits the rows more closely, and keeps the grid's order less well. By default
        it falls to 0.65, from a sixth of the longest side, or from a third of it if
        `init` is not "auto".
    metric : str, Minkowski, Curvilinear or callable, default "euclidean"
        Any metric on vectors. The units end as the centres that `quantize`
        describes, weighted by the last σ. Under `Curvilinear`, the grid is laid
        along the sheet, and no unit claims rows across a fold.
    init : "auto", "random" or array-like of shape (m, d), default "auto"
        The units' first vectors. "auto" lies flat along the principal axes, and
        "random" picks rows.
    epochs : int, optional
        How many passes over the rows to make. The default is 20, or for "online" as
        many as present 100 rows for each unit.
    $rng
    $workers
    $progress

    Returns
    -------
    SOMResult

    References
    ----------
    Kohonen, T. (2001). *Self-Organizing Maps*, 3rd edition. Springer.

    Examples
    --------
    >>> import lowdim
    >>> fit = lowdim.som(lowdim.datasets.open_box().data, (6, 8))
    >>> fit.codebook.shape, fit.umatrix.shape, fit.topographic_error < 0.1
    ((48, 3), (6, 8), True)
    """
    with running(workers, progress):
        online = check_choice("algorithm", algorithm, ("batch", "online")) == "online"
        epochs = None if epochs is None else check_epochs(epochs)
        sides = None if grid_shape is None else _check_sides(grid_shape)
        p = len(sides) if sides else 2
        hexagonal = _is_hexagonal(grid, p)
        generator = check_rng(rng)
        source = read_vectors(X, metric, missing=True)
        table = source.table
        missing = skips_missing(source.metric) and not table.is_sparse
        m = math.prod(sides) if sides else organizing.default_units(table.n)
        require_memory(100 * m * (table.d + 30), f"A grid of {m:,} units", "Shrink it.")
        centres = centres_for(source, m, generator, missing, ONLINE_ROWS * online)

        mean, axes = organizing.principal_plane(centres, p)
        layout = Grid(sides or organizing.shape_for(axes, m), hexagonal)
        start = check_start(init, len(layout), source)
        ordered = isinstance(start, str) and start == "auto"
        m, widths = len(layout), _check_sigma(sigma, layout, ordered)
        if ordered:
            points = organizing.flat_start(layout, mean, axes)
            points = centres.means.confined(points.astype(centres.points.dtype))
        else:
            points = starting_points(centres, m, start, generator)

        if online:
            n = len(centres.points)
            steps = n * (epochs or math.ceil(ROWS_A_PROTOTYPE * m / n))
            points = organizing.kohonen(
                centres, points, layout, widths, steps, generator
            )
        else:
            epochs = epochs or BATCH_EPOCHS
            points = organizing.batch_training(centres, points, layout, widths, epochs)
        state, around = centres.adopt(points), Neighbourhood(layout, widths.last)
        for _ in range(0 if centres.squared else OWN_STEPS):
            state = centres.step(state, around).improved

        cells = Voronoi(space=centres.space(state), missing=missing)
        distances, best = cells.nearest_all(table, 2)
        codebook = codebook_of(cells, table, (distances, best))
        umatrix = _umatrix(cells.space, layout)
        strain = distances[:, 0] + umatrix.ravel()[best[:, 0]]
        warn_of_lone_rows(strain, "the strain on the grid")
        positions = table.cast(layout.positions)
        anchors = codebook.prototypes if table.is_sparse else cells.space.anchors
        placer = Framed(
            inner=Nearest(cells=cells, places=positions),
            centre=np.zeros(p),
            turn=np.eye(p),
            anchors=anchors,
            places=None if anchors is None else positions,
        )
        return SOMResult(
            **common_fields(
                "som", table, placer, positions.take(best[:, 0], axis=0), averaged=True
            ),
            codebook=codebook,
            positions=positions,
            units=best[:, 0].copy(),
            quantization_error=float(distances[:, 0].mean()),
            topographic_error=float(np.mean(~layout.are_adjacent(*best.T))),
            umatrix=table.cast(umatrix),
            grid_shape=layout.shape,
            grid="hexagonal" if hexagonal else "rectangular",
            _metric=source.metric,
        )


def _umatrix(space: Space, grid: Grid) -> Floats:
    adjacent, means = grid.adjacent(), np.empty(len(grid))

    def fill(units: Ints) -> None:
        others, distances = adjacent[units], space.own_distances(units, np.float64)
        totals = np.take_along_axis(distances, others, 1).sum(1, where=others >= 0)
        means[units] = totals / ((others >= 0).sum(axis=1) - 1)

    each(fill, space.own_blocks())
    return means.reshape(grid.shape) * space.unit


def _check_sides(grid_shape: Any) -> tuple[int, ...]:
    if np.ndim(grid_shape) != 1:
        raise TypeError(
            "grid_shape must be a tuple of the grid's sides, such as (10, 10), or "
            f"(30,) for a chain, not {grid_shape!r}."
        )
    sides = tuple(check_count("Each side of grid_shape", side) for side in grid_shape)
    if len(sides) > 3 or math.prod(sides) < 2:
        raise ValueError(
            f"grid_shape must have 1, 2 or 3 sides, and at least 2 units, not {sides}."
        )
    return sides


def _is_hexagonal(grid: str, p: int) -> bool:
    check_choice("grid", grid, ("auto", "hexagonal", "rectangular"))
    if grid == "hexagonal" and p != 2:
        raise ValueError(
            f"A hexagonal grid has two sides, and grid_shape has {p}. Use "
            "grid='rectangular'."
        )
    return p == 2 and grid != "rectangular"


def _check_sigma(sigma: Any, grid: Grid, ordered: bool) -> Schedule:
    """A wide σ orders a grid, but crowds one that starts in order."""
    if np.ndim(sigma) == 0:
        last = LAST_SIGMA if sigma is None else check_positive("sigma", sigma)
        sigma = max(last, max(grid.shape) / (6 if ordered else 3)), last
    widths = [check_positive("sigma", width) for width in sigma]
    if len(widths) != 2 or widths[0] < widths[1]:
        raise ValueError(
            f"sigma must be a number, or a falling pair (first, last), not {sigma!r}."
        )
    # Beyond these, the weights no longer change, and their exponents overflow.
    first, last = np.clip(widths, 1e-3, 1e12).tolist()
    return Schedule(first, last, linger=1.5)
