"""Minimising Σw(δ − d)²: a few pinned epochs find the shape, and L-BFGS settles it."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from lowdim._core.threads import each, tick
from lowdim._core.types import Floats, Ints
from lowdim._kernels import stress
from lowdim._solvers.lbfgs import Objective, minimize
from lowdim._solvers.pairs import Misfit, Pairs, Sums
from lowdim._solvers.pinning import pin
from lowdim._solvers.relocation import relocated
from lowdim._solvers.scaling import classical_scaling
from lowdim._solvers.shepard import Line

FIRST_STEP = 0.3
JITTER = 1e-4
N_SCALED = 400


class Solution(NamedTuple):
    """A map, with its relative error after each iteration."""

    places: Floats
    history: list[float]
    converged: bool


def starting_map(
    delta: Floats,
    p: int,
    init: Literal["auto", "random"] | Floats,
    twins: Ints,
    rng: np.random.Generator,
    *,
    complete: bool = True,
) -> Floats:
    """The start, shaken a little, so that only twins share a place or a plane."""
    if isinstance(init, np.ndarray):
        places = init - init.mean(axis=0)
    elif init == "auto":
        known = delta if complete else _filled(delta)
        places = _rough_scaling(known, p)
    else:
        places = np.zeros((len(delta), p))
    size = float(np.sqrt(np.mean(places**2)))
    noise = JITTER * size if size > 0 else typical_distance(delta) / np.sqrt(2 * p)
    return (places + noise * rng.standard_normal(places.shape))[twins]


def _rough_scaling(delta: Floats, p: int) -> Floats:
    """Classical scaling of the first rows, which are random ones, extended to all."""
    first = delta[: max(N_SCALED, 10 * p)]
    among = np.ascontiguousarray(first[:, : len(first)])
    scaling = classical_scaling(among, p, tol=0.02)
    if len(first) == len(delta):
        return scaling.places
    coefficients = scaling.coefficients.astype(delta.dtype)
    return np.einsum("ai,ij->aj", coefficients, first * first).T + scaling.offset


def typical_distance(delta: Floats) -> float:
    sample = delta[:64] if delta[:64].max() > 0 else delta
    return float(sample[sample > 0].mean(dtype=np.float64))


def pinning_rates(sums: Sums) -> tuple[float, float]:
    """Rates at which a typical pair's step falls from FIRST_STEP to 1/m."""
    m = len(sums.weight)
    typical_weight = float(np.median(sums.weight[sums.weight > 0])) / m
    return FIRST_STEP / typical_weight, min(FIRST_STEP, 1 / m) / typical_weight


class Descent:
    """The stress of one set of pairs, relative to Σwδ², as a function of the map.

    Its points are flat, axis after axis. Twins move as one.
    """

    def __init__(self, pairs: Pairs, twins: Ints) -> None:
        self.pairs, self.twins = pairs, twins
        sums = pairs.sums(np.zeros((len(pairs), 1)), exact=False)
        self.total = float(sums.delta_squared.sum()) / 2
        self.rates = pinning_rates(sums)
        # Majorisation bounds the curvature at a point by its total weight.
        self.scaling = self.total / 2 / np.where(sums.weight > 0, sums.weight, np.inf)

    def against_line(self, p: int) -> Callable[..., tuple[float, Floats]]:
        """The objective, which may also be given a line to apply to δ."""
        pairs, m = self.pairs, len(self.pairs)
        # Row i has i pairs, so these blocks have equal work.
        n_blocks = int(np.clip(2 * round(m * m * p / 12e6), 1, max(16, m // 500)))
        bounds = (m * np.sqrt(np.linspace(0, 1, n_blocks + 1))).round().astype(int)
        Y = np.empty((p, m), pairs.delta.dtype)
        pulls = np.empty((n_blocks, p, m), pairs.delta.dtype)
        blocks = list(
            zip(pulls, bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)
        )
        given = (pairs.delta, pairs.weights, pairs.weighting, Y)

        def evaluate(point: Floats, *line: float) -> tuple[float, Floats]:
            Y.reshape(-1)[:] = point
            if n_blocks == 1:
                value, total = stress.gradient(*given, *blocks[0], *line), pulls
            else:
                value = sum(each(lambda b: stress.gradient(*given, *b, *line), blocks))
                total = pulls.sum(axis=0)
            gradient = np.multiply(total.reshape(-1), 2 / self.total, dtype=np.float64)
            return value / self.total, gradient

        return evaluate

    def objective(self, p: int) -> Objective:
        return self.against_line(p)

    def misfit(self, places: Floats) -> Misfit:
        return self.pairs.sums(places, exact=False).misfit()

    def targets(self, places: Floats) -> Line | None:
        """The distances that a map aims for, as a function of δ. None is δ itself."""
        return None

    def settle(self, start: Floats, max_iter: int, tol: float) -> Solution:
        return self.descend(self.objective(start.shape[1]), start, max_iter, tol)

    def descend(
        self, objective: Objective, start: Floats, max_iter: int, tol: float
    ) -> Solution:
        m, p = start.shape
        if (self.twins != np.arange(m)).any():
            objective = _joined(
                objective, (self.twins + m * np.arange(p)[:, None]).ravel()
            )
        point, scaling = start[self.twins].T.ravel(), np.tile(self.scaling, p)
        found = minimize(objective, point, scaling, max_iter, tol)
        places = found.point.reshape(p, -1).T[self.twins]
        return Solution(places, found.history, found.converged)

    def shaped(self, start: Floats, rng: np.random.Generator) -> Floats:
        """The start after some pinned epochs, unless it was better before them."""
        m, p = start.shape
        epochs = int(np.clip(12_000 // m, 3, 20))
        pinned = pin(self.pairs, start, rng, epochs, self.rates)[0]
        errors = self.pairs.sums(pinned, exact=False).error
        if errors.sum() / 2 > self.total * self.against_line(p)(start.T.ravel())[0]:
            return start
        return relocated(self.pairs, self.twins, pinned, errors)[0]


def _joined(objective: Objective, leaders: Ints) -> Objective:
    """The objective, with the gradient averaged over entries that share a leader."""
    sizes = np.bincount(leaders)[leaders]

    def evaluate(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(point)
        return value, np.bincount(leaders, gradient)[leaders] / sizes

    return evaluate


def _filled(delta: Floats) -> Floats:
    """Missing distances, estimated by the shortest paths through a few of the rows."""
    from scipy.sparse.csgraph import csgraph_from_dense, dijkstra

    known = csgraph_from_dense(np.where(delta < 0, np.inf, delta), null_value=np.inf)
    estimate = np.full(delta.shape, np.inf, delta.dtype)
    for via in dijkstra(known, indices=np.arange(min(len(delta), 16))).astype(
        delta.dtype
    ):
        tick("missing pairs", 0)
        np.minimum(estimate, via[:, None] + via, out=estimate)
    return np.where(delta < 0, estimate, delta)
