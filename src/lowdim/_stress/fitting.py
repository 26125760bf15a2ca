"""Fitting a map to its distances, for the methods that minimise a stress."""

from typing import Any, NamedTuple

import numpy as np

from lowdim._core.options import check_stopping
from lowdim._core.types import Init
from lowdim._core.warnings import warn, warn_unless_converged
from lowdim._kernels import stress as kernel
from lowdim._stress.descent import Descent, Start, starting_map
from lowdim._stress.disparity_descent import Interval, Ordinal, true_size
from lowdim._stress.disparity_placers import TransformedOwnStress, TransformedReplay
from lowdim._stress.monotone import Ties
from lowdim._stress.pairs import Misfit, Pairs
from lowdim._stress.placers import WEIGHTINGS, OwnStress, Weighting
from lowdim._stress.ranking import Ranking
from lowdim._stress.replay import record_replay, replay_all
from lowdim._stress.result import Kind, StressResult
from lowdim._stress.search import Search
from lowdim._stress.weighted import WeightedProblem

# How many landmarks it takes to learn d̂ as a function of δ.
N_PILOTS = 1500


class Fit(NamedTuple):
    """The fields of a `DistanceResult`, and what the stress figures come from."""

    fields: dict[str, Any]
    misfit: Misfit
    history: list[float]
    converged: bool


def fit_stress(
    method: str,
    kind: Kind,
    posed: WeightedProblem,
    init: Init,
    n_init: int | None,
    max_iter: int,
    tol: float,
    ties: Ties | None = None,
) -> StressResult:
    problem = posed.problem
    search = Search(problem.rng, *check_stopping(n_init, max_iter, tol))
    given = problem.start(init)
    if kind in ("sammon", "metric"):
        weighting: Weighting = "inverse" if kind == "sammon" else "uniform"
        fit = _fit_distances(method, posed, given, search, weighting)
    else:
        fit = _fit_transformed(method, posed, given, search, ties)

    warn_unless_converged(fit.converged, max_iter)
    power, cast = 1.0 if kind == "sammon" else 0.5, problem.source.table.cast
    return StressResult(
        **fit.fields,
        stress=fit.misfit.relative_error() ** power,
        point_stress=cast(fit.misfit.shares()),
        converged=fit.converged,
        n_iter=len(fit.history),
        history=(np.array(fit.history) ** power).astype(problem.source.table.dtype),
        _stress_kind=kind,
        _ties=ties,
        _weights=posed.condensed_weights(),
    )


def _fit_distances(
    method: str,
    posed: WeightedProblem,
    given: Start,
    search: Search,
    weighting: Weighting,
) -> Fit:
    """Fit d to δ itself."""
    problem, pairs = posed.problem, posed.pairs(WEIGHTINGS[weighting])
    twins = posed.twins(pairs)
    if not problem.exact:
        start = starting_map(pairs.delta, problem.p, given, twins, problem.rng)
        replay, places = record_replay(problem, pairs, weighting, start, search.n_init)
        fields, (error, delta_squared, _) = replay_all(method, problem, replay, places)
        misfit = Misfit(error, delta_squared)
        return Fit(fields, misfit, [misfit.relative_error()], True)

    descent = Descent(pairs, twins, problem.p)
    (places, history, converged), misfit = search.run(
        descent, given, complete=posed.complete
    )
    placer = OwnStress(
        space=problem.space.detached(),
        places=pairs.by_axis(places),
        weighting=weighting,
    )
    misfit = Misfit(*map(problem.in_input_order, misfit))
    return Fit(problem.fields(method, placer, places), misfit, history, converged)


def _fit_transformed(
    method: str, posed: WeightedProblem, given: Start, search: Search, ties: Ties | None
) -> Fit:
    """Fit d to a monotone function of δ, or to an affine one if `ties` is None."""
    problem = posed.problem
    everything = posed.pairs(kernel.UNIFORM, double=ties is not None)
    m = len(everything) if problem.exact else min(len(everything), N_PILOTS)
    twins, dtype = posed.twins(everything), problem.space.descent_precision()
    pairs = everything.among_first(m, dtype)
    descent = (
        Interval(pairs, twins[:m], problem.p)
        if ties is None
        else Ordinal(
            pairs, twins[:m], problem.p, Ranking(everything.among_first(m), ties)
        )
    )
    given = given if isinstance(given, str) else given[:m]
    (places, history, converged), misfit = search.run(
        descent, given, complete=posed.complete
    )
    places *= true_size(pairs, places)
    line = descent.targets(places)
    if isinstance(descent, Ordinal) and descent.collapsed(places, misfit):
        warn(
            "The solution collapsed: the stress is near 0 only because whole groups "
            "of rows lie on one spot each. That happens when all dissimilarities "
            "between groups exceed all those within them. Map each group by itself, "
            "leave out far outliers, or use metric_mds."
        )
    if problem.exact:
        placer = TransformedOwnStress(
            space=problem.space.detached(),
            places=pairs.by_axis(places),
            weighting="uniform",
            **line._asdict(),
        )
        misfit = Misfit(*map(problem.in_input_order, misfit))
        return Fit(problem.fields(method, placer, places), misfit, history, converged)

    # With d̂ known, what remains is a metric fit to it. The pilots' map is its start.
    targets = Pairs(line(everything.delta.astype(dtype, copy=False)))
    replay, places = record_replay(problem, targets, "uniform", places, search.n_init)
    size = true_size(everything, places)
    fields, (error, _, d_squared) = replay_all(
        method, problem, TransformedReplay.of(replay, line, size), size * places
    )
    # A line cannot follow primary ties, so correct by what that costs the pilots.
    by_line = targets.among_first(m).sums(places[:m]).error.sum()
    gain = descent.misfit(places[:m]).error.sum() / by_line if by_line > 0 else 1
    return Fit(fields, Misfit(gain * error, d_squared), history, converged)
