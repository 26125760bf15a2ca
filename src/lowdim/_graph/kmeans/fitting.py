"""Vector quantization: seed the prototypes, train them online, and let them settle."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.numerics.runs import Run, best_of
from lowdim._core.threads import each, spans, tick
from lowdim._core.types import Floats, Init, Ints
from lowdim._core.warnings import warn
from lowdim._data.matching import match_features
from lowdim._data.options import check_count, check_init
from lowdim._data.source import Source
from lowdim._data.spaces.formulas import all_zero, refuse
from lowdim._data.spaces.inverted_index import InvertedIndex
from lowdim._data.spaces.metrics import formula_of, straight
from lowdim._data.spaces.space import LEAST_BLOCK
from lowdim._graph.kmeans.centres import Centres, centres_for, filled
from lowdim._graph.kmeans.codebook import Codebook, codebook_of
from lowdim._graph.kmeans.sparse_centres import SparsePoints
from lowdim._graph.kmeans.voronoi import Voronoi
from lowdim._kernels.distances import pairwise

# The limits of Lloyd's iteration, which are scikit-learn's.
MAX_ITER = 300
TOL = 1e-4

# Each seed is the best of so many candidates, which fill one tile of the kernel.
SEED_CANDIDATES = 6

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
    return points[greedy_seeds(points, centres.means.scale, m, centres.squared, rng)]


def greedy_seeds(
    points: Floats | SparsePoints,
    scale: float,
    m: int,
    squared: bool,
    rng: np.random.Generator,
) -> Ints:
    """The numbers of m points that greedy k-means++ picks.

    A point's cost is its distance to the nearest seed, `squared` or not. Candidates are
    drawn with odds in proportion to it, and the one that lowers the total most is kept.
    """
    seeds = [rng.integers(len(points))]
    squares_from = _squares_among(points, scale, seeds[0])

    def costs_from(some: Ints) -> Floats:
        return squares_from(some) if squared else np.sqrt(squares_from(some))

    costs = costs_from(np.array(seeds))[0]
    for draws in np.sort(rng.random((m - 1, SEED_CANDIDATES)), axis=1):
        running = np.cumsum(costs, dtype=np.float64)
        drawn = np.searchsorted(running[:-1], draws * running[-1], "right")
        trials = np.minimum(costs_from(drawn), costs)
        best = trials.sum(axis=1).argmin()
        seeds.append(drawn[best])
        costs = trials[best]
        tick("seeding", len(seeds), m)
    return np.array(seeds)


def _squares_among(
    points: Floats | SparsePoints, scale: float, origin: Any
) -> Callable[[Ints], Floats]:
    """A function from the numbers of a few points to their squared distances to all."""
    if isinstance(points, SparsePoints):
        rows, index = points.rows, InvertedIndex(points.rows, 2)
        return lambda some: index.between(rows[some], len(points))
    offsets = ((points - points[origin]) / scale).astype(np.float32, copy=False)
    # There is a call for each seed, so even a fraction of a millisecond is shared out.
    blocks = spans(len(offsets), offsets.shape[1], LEAST_BLOCK)
    parts = [(norms.pack(offsets[block]), block.stop - block.start) for block in blocks]

    def measure(rows: Floats, part: tuple[Floats, int]) -> Floats:
        panels, count = part
        out = np.empty((len(rows), count), np.float32)
        pairwise.fill(rows, panels, pairwise.SQUARES, out, count)
        return out

    return lambda some: np.hstack(each(partial(measure, offsets[some]), parts))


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
