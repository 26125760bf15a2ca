"""Minimising Σw(δ − d)²: a few pinned epochs find the shape, and L-BFGS settles it."""

import itertools
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from lowdim._core.threads import each, tick
from lowdim._core.types import Floats, Ints
from lowdim._kernels import stress
from lowdim._solvers.lbfgs import Objective, minimize
from lowdim._solvers.pairs import Pairs, Sums
from lowdim._solvers.pinning import pin
from lowdim._solvers.scaling import classical_scaling

FIRST_STEP = 0.3
JITTER = 1e-4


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
        places = classical_scaling(known, p, tol=0.02).places
    else:
        places = np.zeros((len(delta), p))
    size = float(np.sqrt(np.mean(places**2)))
    noise = JITTER * size if size > 0 else typical_distance(delta) / np.sqrt(2 * p)
    return (places + noise * rng.standard_normal(places.shape))[twins]


def typical_distance(delta: Floats) -> float:
    sample = delta[:64] if delta[:64].max() > 0 else delta
    return float(sample[sample > 0].mean(dtype=np.float64))


def pinning_rates(sums: Sums) -> tuple[float, float]:
    """Rates at which a typical pair's step falls from FIRST_STEP to 1/m."""
    m = len(sums.weight)
    typical_weight = float(np.median(sums.weight[sums.weight > 0])) / m
    return FIRST_STEP / typical_weight, min(FIRST_STEP, 1 / m) / typical_weight


class Descent:
    """The stress of one set of pairs, relative to Σwδ², as a function of the map."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        sums = pairs.sums(np.zeros((len(pairs), 1)), exact=False)
        self.total = float(sums.delta_squared.sum()) / 2
        self.rates = pinning_rates(sums)
        # Majorisation bounds the curvature at a point by its total weight.
        self.scaling = self.total / 2 / np.where(sums.weight > 0, sums.weight, np.inf)

    def objective(self, p: int) -> Objective:
        delta, weights, weighting = (
            self.pairs.delta,
            self.pairs.weights,
            self.pairs.weighting,
        )
        m = len(delta)
        # Row i has i pairs, so these blocks have equal work.
        n_blocks = int(np.clip(2 * (m * m * p // 4_000_000), 1, max(16, m // 500)))
        bounds = (m * np.sqrt(np.linspace(0, 1, n_blocks + 1))).round().astype(int)
        blocks = list(enumerate(itertools.pairwise(bounds.tolist())))
        Y, pulls = (
            np.empty((p, m), delta.dtype),
            np.empty((n_blocks, p, m), delta.dtype),
        )

        def of_block(block: tuple[int, tuple[int, int]]) -> float:
            return stress.gradient(
                delta, weights, weighting, Y, pulls[block[0]], *block[1]
            )

        def evaluate(point: Floats) -> tuple[float, Floats]:
            Y.reshape(-1)[:] = point
            if n_blocks == 1:
                value, total = of_block(blocks[0]), pulls
            else:
                value, total = sum(each(of_block, blocks)), pulls.sum(axis=0)
            gradient = np.multiply(total.reshape(-1), 2 / self.total, dtype=np.float64)
            return value / self.total, gradient

        return evaluate

    def settle(self, start: Floats, max_iter: int, tol: float) -> Solution:
        p = start.shape[1]
        found = minimize(
            self.objective(p), start.T.ravel(), np.tile(self.scaling, p), max_iter, tol
        )
        return Solution(found.point.reshape(p, -1).T, found.history, found.converged)

    def shaped(self, start: Floats, rng: np.random.Generator) -> Floats:
        """The start after some pinned epochs, unless it was better before them."""
        m, p = start.shape
        pinned = pin(
            self.pairs, start, rng, int(np.clip(12_000 // m, 3, 20)), self.rates
        )[0]
        evaluate = self.objective(p)
        return min(pinned, start, key=lambda places: evaluate(places.T.ravel())[0])


def default_starts(m: int) -> int:
    return int(np.clip(400_000 // m**2, 1, 20))


def best_of(n_init: int, attempt: Callable[[int], Solution]) -> Solution:
    """The best of several attempts. Among near equals the first wins, not rounding."""
    best = attempt(0)
    for at in range(1, n_init):
        tick("restarts", at, n_init)
        other = attempt(at)
        if other.history[-1] < best.history[-1] * (1 - 1e-4) - 1e-12:
            best = other
    return best


def minimize_stress(
    pairs: Pairs,
    start: Floats,
    twins: Ints,
    rng: np.random.Generator,
    *,
    keep_shape: bool,
    n_init: int,
    max_iter: int,
    tol: float,
) -> Solution:
    """Descend from `start`, and then from random maps. `keep_shape` only settles it."""
    descent = Descent(pairs)

    def attempt(at: int) -> Solution:
        places = (
            start
            if at == 0
            else starting_map(pairs.delta, start.shape[1], "random", twins, rng)
        )
        if at > 0 or not keep_shape:
            places = descent.shaped(places, rng)
        return descent.settle(places, max_iter, tol)

    best = best_of(n_init, attempt)
    return best._replace(places=best.places[twins])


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
