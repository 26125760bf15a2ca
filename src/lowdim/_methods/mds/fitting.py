"""Fitting a map to distances, or to disparities: a fitted function of them."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lowdim._core.numerics.runs import Run
from lowdim._core.types import Floats, Ints, Precision
from lowdim._core.warnings import warn, warn_unless_converged
from lowdim._data.table import Table
from lowdim._kernels.mds import stress as kernel
from lowdim._methods.base.distance_result import distance_fields
from lowdim._methods.base.framed import Frame
from lowdim._methods.mds.descent import Descent, starting_map
from lowdim._methods.mds.disparity_descent import Interval, Transformed, true_size
from lowdim._methods.mds.disparity_placers import (
    TransformedOwnStress,
    TransformedReplay,
)
from lowdim._methods.mds.fixed_rows import springs_of, with_pins
from lowdim._methods.mds.monotone import Ties
from lowdim._methods.mds.pairs import Misfit, Pairs
from lowdim._methods.mds.placers import WEIGHTINGS, OwnStress, Weighting
from lowdim._methods.mds.replay import record_replay, replay_all
from lowdim._methods.mds.result import Kind, StressResult
from lowdim._methods.mds.search import Search
from lowdim._methods.mds.weighted import WeightedProblem

# How many landmarks it takes to learn d̂ as a function of δ.
N_FOR_CURVE = 1500

# A stress against disparities, from the pairs, their twins, p and a precision.
Model = Callable[[Pairs, Ints, int, Precision], Transformed]


class Fit(NamedTuple):
    """The fields of a `DistanceResult`, and what the stress figures come from."""

    fields: dict[str, Any]
    misfit: Misfit
    history: list[float]
    converged: bool


def fit_distances(
    method: str, posed: WeightedProblem, weighting: Weighting, search: Search
) -> Fit:
    """Minimise Σw(δ − d)² over all pairs."""
    points = posed.points
    merged = posed.merged_pairs(WEIGHTINGS[weighting])
    descent = Descent(merged.pairs, merged.twins, posed.p)
    run = search.among(merged.firsts).minimize(descent, complete=posed.complete)
    run, frame = _honouring_pins(posed, descent, run, search)
    places = run.state[merged.position]
    placer = OwnStress(
        space=points.space.detached(),
        places=merged.pairs.by_axis(places),
        weighting=weighting,
    )
    misfit = merged.shared_out(descent.misfit(run.state))
    return _fit(method, posed, descent, placer, places, misfit, run, frame)


def replay_distances(
    method: str, posed: WeightedProblem, weighting: Weighting, search: Search
) -> Fit:
    """Lower Σw(δ − d)² among the landmarks, and send all rows through those steps."""
    points, pairs = posed.points, posed.pairs(WEIGHTINGS[weighting])
    start = starting_map(
        pairs.delta, posed.p, search.init, posed.twins(pairs), posed.rng
    )
    replay, places = record_replay(points, pairs, weighting, start, search)
    fields, (error, delta_squared, _) = replay_all(
        method, points, replay, places, pairs.delta
    )
    misfit = Misfit(error, delta_squared)
    return Fit(fields, misfit, [misfit.relative_error()], True)


def fit_disparities(
    method: str, posed: WeightedProblem, model: Model, search: Search
) -> Fit:
    """Minimise Σw(d̂ − d)² / Σwd² over all pairs, and give the map its true size."""
    points = posed.points
    merged = posed.merged_pairs(kernel.UNIFORM, double=_ranks(model))
    descent = model(merged.pairs, merged.twins, posed.p, merged.precision)
    run = search.among(merged.firsts).minimize(descent, complete=posed.complete)
    counts = merged.pairs.weights if posed.weights is None else None
    size = true_size(Pairs(descent.pairs.delta, weights=counts), run.state)
    run = run._replace(state=size * run.state)
    run, frame = _honouring_pins(posed, descent, run, search)
    places, misfit = run.state, descent.misfit(run.state)
    if reason := descent.degeneracy(places, misfit):
        warn(reason)
    placer = TransformedOwnStress(
        space=points.space.detached(),
        places=descent.pairs.by_axis(places[merged.position]),
        weighting="uniform",
        **descent.targets(places)._asdict(),
    )
    places, misfit = places[merged.position], merged.shared_out(misfit)
    return _fit(method, posed, descent, placer, places, misfit, run, frame)


def replay_disparities(
    method: str, posed: WeightedProblem, model: Model, search: Search
) -> Fit:
    """Learn d̂ on the first landmarks. What remains is a metric fit to it, by replay."""
    points, everything = (
        posed.points,
        posed.pairs(kernel.UNIFORM, double=_ranks(model)),
    )
    m, dtype = min(len(everything), N_FOR_CURVE), points.space.descent_precision()
    if points.sample.far is not None:  # One among them would collapse the others.
        m = min(m, max(3, int(points.sample.far.argmax())))
    twins = posed.twins(everything)[:m]
    descent = model(everything.among_first(m), twins, posed.p, dtype)
    run = search.among(slice(m)).minimize(descent, complete=True)
    places = run.state * true_size(descent.pairs, run.state)
    if reason := descent.degeneracy(places, descent.misfit(places)):
        warn(reason)
    curve = descent.targets(places)

    targets = Pairs(curve(everything.delta.astype(dtype, copy=False)))
    replay, places = record_replay(points, targets, "uniform", places, search)
    size = true_size(everything, places)
    fields, (error, _, d_squared) = replay_all(
        method,
        points,
        TransformedReplay.of(replay, curve, size),
        size * places,
        targets.delta,
        size,
    )
    # A curve cannot follow primary ties, so correct by what that costs those rows.
    by_curve = targets.among_first(m).sums(places[:m]).error.sum()
    gain = descent.misfit(places[:m]).error.sum() / by_curve if by_curve > 0 else 1
    return Fit(fields, Misfit(gain * error, d_squared), run.history, run.converged)


def _ranks(model: Model) -> bool:
    """Whether it needs the order of the distances, which float32 would disturb."""
    return model is not Interval


def _honouring_pins(
    posed: WeightedProblem, descent: Descent, run: Run[Floats], search: Search
) -> tuple[Run[Floats], Frame | None]:
    if (pins := posed.own_pins) is None:
        return run, None
    return with_pins(descent, run.state, pins, posed.points.space.unit, search)


def _fit(
    method: str,
    posed: WeightedProblem,
    descent: Descent,
    placer: OwnStress,
    places: Floats,
    misfit: Misfit,
    run: Run[Floats],
    frame: Frame | None,
) -> Fit:
    points, pins, embedding = posed.points, posed.pins, None
    if points.exact:
        misfit = Misfit(*map(points.shared_out, misfit))
    else:
        assert pins and frame
        table = points.source.table
        embedding = springs_of(pins, frame, descent).settled(placer.place_all(table))
        embedding[points.rows] = places
        misfit = _against_landmarks(table, embedding, placer, descent.is_scale_free)
    fields = distance_fields(
        method, points, placer, places, embedding=embedding, frame=frame
    )
    if pins and frame:
        mapped = points.in_input_order(places) if embedding is None else embedding
        dtype = points.source.table.dtype
        fields["embedding"] = pins.imposed_on(frame.origin + frame.unit * mapped, dtype)
    return Fit(fields, misfit, run.history, run.converged)


def _against_landmarks(
    table: Table, embedding: Floats, placer: OwnStress, is_scale_free: bool
) -> Misfit:
    def of_block(rows: Any, at: slice) -> list[Floats]:
        targets = placer.targets(placer.space.distances(rows, np.float64))
        pairs = Pairs(targets, WEIGHTINGS[placer.weighting])
        sums = pairs.sums(placer.places.T, points=embedding[at])
        total = sums.d_squared if is_scale_free else sums.delta_squared
        return [np.array([sums.error, total])]

    parts = table.reduce(of_block, operator.iadd, cost=placer.cost, stage="stress")
    return Misfit(*np.hstack(parts))


def stress_result(
    kind: Kind,
    posed: WeightedProblem,
    fit: Fit,
    max_iter: int,
    ties: Ties | None = None,
) -> StressResult:
    warn_unless_converged(fit.converged, max_iter)
    # Sammon's is the only stress that is not a square root.
    power, table = 1.0 if kind == "sammon" else 0.5, posed.points.source.table
    return StressResult(
        **fit.fields,
        stress=fit.misfit.relative_error() ** power,
        point_stress=table.cast(fit.misfit.shares()),
        converged=fit.converged,
        n_iter=len(fit.history),
        history=(np.array(fit.history) ** power).astype(table.dtype),
        _stress_kind=kind,
        _ties=ties,
        _weights=posed.condensed_weights(),
    )
