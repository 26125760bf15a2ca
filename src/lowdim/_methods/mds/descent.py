"""Minimising Σw(δ − d)²: the map to start from, and L-BFGS from there."""

import functools
from typing import Literal, TypeAlias

import numpy as np

from lowdim._core.numerics.lbfgs import Objective, minimize
from lowdim._core.numerics.runs import Run
from lowdim._core.threads import each, spans, tick
from lowdim._core.types import Floats, Ints, Precision
from lowdim._graph.landmarks.scaling import classical_scaling
from lowdim._kernels.mds import stress
from lowdim._methods.mds.disparities import ShepardCurve
from lowdim._methods.mds.pairs import Misfit, Pairs, equal_bands

Start: TypeAlias = Literal["auto", "random"] | Floats

# The noise that is added to a start, as a share of its size, so that it is not flat.
JITTER = 1e-4
# A start need not be exact. So its classical scaling is fitted to this many rows, and
# its error is estimated on fewer.
N_SCALED = 400
N_PROBED = 64


def starting_map(
    delta: Floats,
    p: int,
    init: Start,
    twins: Ints,
    rng: np.random.Generator,
    *,
    complete: bool = True,
) -> Floats:
    """The start, jittered so that it is not flat, and only equal rows coincide."""
    if isinstance(init, np.ndarray):
        places = init - init.mean(axis=0)
    elif init == "auto":
        known = delta if complete else _filled(delta)
        places = _rough_scaling(known, p)
    else:
        places = np.zeros((len(delta), p))
    size = float(np.sqrt(np.mean(places**2)))
    noise = JITTER * size if size > 0 else _typical_distance(delta) / np.sqrt(2 * p)
    return (places + noise * rng.standard_normal(places.shape))[twins]


def _rough_scaling(delta: Floats, p: int) -> Floats:
    """Classical scaling of the first rows, which are random ones, extended to all."""
    first = delta[: max(N_SCALED, 10 * p)]
    among = np.ascontiguousarray(first[:, : len(first)])
    scaling = classical_scaling(among, p, tol=0.02)
    return scaling.places if len(first) == len(delta) else scaling.place(first.T)


def _typical_distance(delta: Floats) -> float:
    sample = delta[:64] if delta[:64].max() > 0 else delta
    return float(sample[sample > 0].mean(dtype=np.float64))


class Descent:
    """The stress of one set of pairs, relative to about Σwδ², as a function of the map.

    Its points are flat, axis after axis. Twins move as one.
    """

    # The nanoseconds that a search may spend on restarts, by the estimates in `cost`.
    # With a third of this, some small tables end nearly 1% above their best minimum.
    allowance = 10e6
    # Whether the stress is the same for a map of any size.
    is_scale_free = False

    def __init__(self, pairs: Pairs, twins: Ints, p: int) -> None:
        m = len(pairs)
        self.pairs, self.twins, self.p = pairs, twins, p
        sums = pairs.sums(np.zeros((m, 1)), exact=False)
        self.typical_weight = sums.typical_weight()
        self.total = float(sums.delta_squared.sum()) / 2
        # One outlier can make up nearly all of Σwδ², and any map would then look
        # converged. So divide the stress by what that sum would be for ordinary rows.
        ordinary = self.typical_weight * (m * pairs.typical_distance) ** 2
        self.yardstick = min(self.total, ordinary)
        # Majorisation bounds the curvature at a point by its total weight.
        curvature = 2 * np.where(sums.weight > 0, sums.weight, np.inf) / self.yardstick
        self.scaling = np.tile(1 / curvature, p)
        n_bands = min(max(2 * round(m * m * p / 6e6), 1), max(16, m // 500))
        self._bands = equal_bands(m, n_bands)

    @property
    def cost(self) -> float:
        """Of one iteration."""
        return 15_000 + self.pairs.delta.size * self.pairs.delta.itemsize**2 / 50

    def absolute(self, run: Run[Floats]) -> Run[Floats]:
        """The run with its errors as shares of Σwδ², and not of the yardstick."""
        share = self.yardstick / self.total
        return run._replace(history=[share * error for error in run.history])

    def guess(self, start: Floats, targets: ShepardCurve | None) -> float:
        """The relative error of a start at its best size, from its first rows."""
        pairs, few = self.pairs, slice(N_PROBED)
        weights = None if pairs.weights is None else pairs.weights[few]
        delta = targets(pairs.delta[few]) if targets else pairs.delta[few]
        own = Pairs(delta, pairs.weighting, weights)
        error, xx, yy = own.sums(start, points=start[few], exact=False)[:3]
        products = (xx + yy - error).sum() / 2
        return float(1 - products**2 / (xx.sum() * yy.sum() or np.inf))

    def against_line(
        self, point: Floats, intercept: float, slope: float
    ) -> tuple[float, Floats]:
        """The stress and its gradient, with intercept + slope · δ in place of δ."""
        pairs = self.pairs
        Y = point.reshape(self.p, -1).astype(pairs.delta.dtype, copy=False)
        given = (pairs.delta, pairs.weights, pairs.weighting, Y)

        def of_band(band: tuple[int, int]) -> tuple[float, Floats]:
            pulls = np.empty_like(Y)
            return stress.gradient(*given, pulls, *band, intercept, slope), pulls

        errors, pulls = zip(*each(of_band, self._bands), strict=True)
        gradient = functools.reduce(np.add, pulls).ravel().astype(np.float64)
        gradient *= 2 / self.yardstick
        return sum(errors) / self.yardstick, gradient

    def objective(self, point: Floats) -> tuple[float, Floats]:
        return self.against_line(point, 0, 1)

    def free_objective(self, point: Floats) -> tuple[float, Floats]:
        """As `objective`, without any constraint on the map's size: pins fix that."""
        return self.objective(point)

    def misfit(self, places: Floats) -> Misfit:
        return self.pairs.sums(places, exact=False).misfit()

    def targets(self, places: Floats) -> ShepardCurve | None:
        """The distances that a row aims for, as a function of δ. None is δ itself."""
        return None

    def settle(
        self, start: Floats, max_iter: int, tol: float, goal: float = np.inf
    ) -> Run[Floats]:
        """As `minimize`, from an (m, p) map."""
        return self.descend(self.objective, start, max_iter, tol, goal)

    def descend(
        self,
        objective: Objective,
        start: Floats,
        max_iter: int,
        tol: float,
        goal: float = np.inf,
    ) -> Run[Floats]:
        objective, p = self.with_twins(objective), self.p
        point = start[self.twins].T.ravel()
        found = minimize(objective, point, self.scaling, max_iter, tol, goal)
        places = found.state.reshape(p, -1).T[self.twins]
        return Run(places, found.history, found.converged)

    def with_twins(self, objective: Objective) -> Objective:
        """The objective, with the gradient averaged over each set of twins."""
        m = len(self.twins)
        if (self.twins == np.arange(m)).all():
            return objective
        leaders = (self.twins + m * np.arange(self.p)[:, None]).ravel()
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
    paths = dijkstra(known, indices=np.arange(min(len(delta), 16)))
    for via in paths.astype(delta.dtype):
        tick("missing pairs", 0)
        np.minimum(estimate, via[:, None] + via, out=estimate)
    return np.where(delta < 0, estimate, delta)


class Transformed(Descent):
    """A stress against a function d̂ of δ, which each evaluation fits to the map afresh.

    Since that fit is optimal, the gradient may treat it as fixed. The stress S² divides
    by Σwd², which pushes the map outwards, so a row at rest aims for d̂ / (1 − S²).
    The descent runs in `precision`, whatever that of the `exact` pairs.
    """

    is_scale_free = True

    def __init__(self, exact: Pairs, twins: Ints, p: int, precision: Precision) -> None:
        super().__init__(exact.among_first(len(exact), precision), twins, p)

    def targets(self, places: Floats) -> ShepardCurve:
        raise NotImplementedError

    def degeneracy(self, places: Floats, misfit: Misfit) -> str | None:
        """Why a low stress would say nothing of a map of true size, if that is so."""
        firsts = np.flatnonzero(self.twins == np.arange(len(self.twins)))
        n, needed = len(firsts), self.pairs_needed(len(firsts))
        known = 0
        for block in spans(n, 4 * n):  # Nearly always, the first block has enough.
            known += int(np.sum(self.pairs.delta[firsts[block]][:, firsts] > 0))
            if known >= 2 * needed:
                return None
        return (
            f"There are too few rows for the stress to mean anything: {n} distinct "
            f"rows have {known // 2} known pairs, and it takes {needed} to determine "
            f"a map of p={self.p} dimensions. Even noise fits well. Lower p, add "
            "rows, or use metric_mds with model='ratio'."
        )

    def pairs_needed(self, n: int) -> int:
        raise NotImplementedError


def true_size(pairs: Pairs, places: Floats) -> float:
    """The factor on a map that makes Σwd² = Σwδ²."""
    sums = pairs.sums(places)
    return float(np.sqrt(sums.delta_squared.sum() / sums.d_squared.sum()))
