"""Vector quantization: seed the prototypes, train them online, and let them settle."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.numerics.runs import Run, best_of
from lowdim._core.threads import spans, tick
from lowdim._core.types import Floats, Init, Ints
from lowdim._core.warnings import warn
from lowdim._data.matching import match_features
from lowdim._data.options import check_count, check_init
from lowdim._data.source import Source
from lowdim._data.spaces.formulas import all_zero, refuse
from lowdim._data.spaces.metrics import formula_of, straight
from lowdim._graph.kmeans.centres import Centres, centres_for, filled
from lowdim._graph.kmeans.codebook import Codebook, codebook_of
from lowdim._graph.kmeans.sparse_centres import SparsePoints
from lowdim._graph.kmeans.voronoi import Voronoi
from lowdim._kernels.search import cells

# The limits of Lloyd's iteration, which are scikit-learn's.
MAX_ITER = 300
TOL = 1e-4

# Moves prototypes in working coordinates, a row at a time.
OnlineRule = Callable[[Centres, Floats, np.random.Generator], Floats]


def fit_codebook(
    source: Source,
    m: int,
    rng: np.random.Generator,
    *,
    online: OnlineRule | None = None,
    init: Literal["auto", "random"] | Floats = "auto",
    n_init: int | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
) -> Codebook:
    """K-means under the source's metric. It does not warn about convergence."""
    table = source.table
    m = check_count("m", m, most=table.n, why=f"X has {table.n} rows")
    centres = centres_for(source, m, rng)

    def attempt() -> Run[Any]:
        start = starting_points(centres, m, init, rng)
        start = start if online is None else online(centres, start, rng)
        return settle(centres.step, centres.adopt(start), max_iter, tol)

    if not isinstance(init, str) and online is None:
        n_init = 1
    n_init = n_init or default_starts(table.n * m * table.d)
    best = best_of(attempt() for _ in range(n_init))
    voronoi = Voronoi(space=centres.space(best.state), missing=False)
    nearest = voronoi.nearest_all(table)
    codebook = codebook_of(voronoi, table, nearest, best.history, best.converged)
    if best.converged and (used := np.count_nonzero(codebook.counts)) < m:
        warn(
            f"Only {used} of the {m} cells hold rows, because X has too few distinct "
            f"rows. Lower m to {used}."
        )
    return codebook


def check_start(
    init: Init, m: int, source: Source
) -> Literal["auto", "random"] | Floats:
    """As `check_init`, for prototypes, on which the metric must be defined."""
    init = match_features(init, source.table.columns, "init")
    start = check_init(init, (m, source.table.d), "a row for each prototype")
    if not isinstance(start, str):
        try:
            (formula := formula_of(straight(source.metric))).check(start, 0)
            if formula.admits_empty:  # A row may be empty, but a prototype may not.
                refuse(all_zero(start), 0, "cosine", "all zero")
        except ValueError as error:
            raise ValueError(f"init does not suit the metric. {error}") from None
    return start


def default_starts(work: float) -> int:
    """Restarts for a problem whose iterations take this many multiply-adds."""
    return 3 if work < 1e6 else 1


def starting_points(
    centres: Centres,
    m: int,
    init: Literal["auto", "random"] | Floats,
    rng: np.random.Generator,
) -> Floats:
    points = centres.points
    if not isinstance(init, str):
        return centres.enter(init)
    if init == "random":
        rows = rng.choice(len(points), m, replace=m > len(points))
        return filled(points[rows], centres.origin)
    if isinstance(points, SparsePoints):
        return points[points.greedy_seeds(m, centres.squared, rng)]
    return points[greedy_seeds(points, centres.means.scale, m, centres.squared, rng)]


def greedy_seeds(
    points: Floats, scale: float, m: int, squared: bool, rng: np.random.Generator
) -> Ints:
    """The numbers of m points that k-means++ picks, each the best of a few drawn."""
    n, seeds = len(points), np.empty(m, np.intp)
    seeds[0] = rng.integers(n)
    offsets = ((points - points[seeds[0]]) / scale).astype(np.float32, copy=False)
    panels = norms.pack(offsets)
    costs = np.zeros(len(panels) * panels.shape[2], np.float32)
    costs[:n] = np.einsum("ij,ij->i", offsets, offsets) ** (1 if squared else 0.5)
    trials = np.empty((cells.TILE_ROWS, len(costs)), np.float32)
    draws = np.sort(rng.random((m - 1, cells.TILE_ROWS)), axis=1)
    for some in spans(m - 1, points.size / 10):
        cells.seed(panels, n, squared, draws[some], costs, trials, seeds[1:][some])
        tick("seeding", some.stop, m - 1)
    return seeds


def settle(
    step: Callable[[Any], Any], state: Any, max_iter: int, tol: float
) -> Run[Any]:
    """Repeat a `Step` until it lowers the error by less than the share `tol`."""
    history: list[float] = []
    last = step(state)
    while len(history) < max_iter:
        state, before = last.improved, last.error
        last = step(state)
        history.append(last.error)
        tick("moving prototypes", len(history))
        gain = before - last.error
        if last.error == 0 or gain <= (0 if last.revived else tol * before):
            return Run(state, history, True)
    return Run(state, history, False)
