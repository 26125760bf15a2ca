"""Fitting a map to distances, or to disparities: a fitted function of them."""

import operator
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np

from lowdim._core.numerics.runs import Run
from lowdim._core.records import PER_ROW, record
from lowdim._core.types import Floats, Ints, Precision
from lowdim._core.warnings import warn, warn_unless_converged
from lowdim._data.table import Table
from lowdim._kernels.mds import stress as kernel
from lowdim._methods.base.distance_result import DistanceResult, distance_fields
from lowdim._methods.base.framed import Frame
from lowdim._methods.mds.descent import Descent, Transformed, starting_map, true_size
from lowdim._methods.mds.disparities import Ties
from lowdim._methods.mds.pairs import WEIGHTINGS, Misfit, Pairs
from lowdim._methods.mds.pins import springs_of, with_pins
from lowdim._methods.mds.placer import OwnStress
from lowdim._methods.mds.problem import StressProblem
from lowdim._methods.mds.replay import record_replay, replay_all
from lowdim._methods.mds.search import Search

Kind = Literal["sammon", "metric", "interval", "kruskal"]


@record("stress_result")
class StressResult(DistanceResult):
    """The map of `sammon`, `metric_mds` or `nonmetric_mds`.

    It is a `Projection` with these fields.

    Attributes
    ----------
    stress : float
        The method's own measure of misfit, free of units.
    point_stress : ndarray of shape (N,)
        Each row's share of the squared misfit. The shares add up to 1.
    converged : bool
        Whether the best start met `tol` within `max_iter`.
    n_iter : int
        The iterations of the best start.
    history : ndarray of shape (n_iter,)
        The stress after each of them. On landmarks, Sammon's mapping and ratio MDS
        follow one fixed schedule, which counts as one converged iteration. The other
        models record the iterations that fitted their function of δ.
    $distance_fields
    """

    stress: float
    point_stress: Annotated[Floats, "s", PER_ROW]
    converged: bool
    n_iter: int
    history: Annotated[Floats, "i"]
    _stress_kind: Kind
    _ties: Ties | None
    _weights: Annotated[Floats | None, "pairs", PER_ROW]

    _figures: ClassVar[tuple[str, ...]] = ("stress",)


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
    method: str, problem: StressProblem, search: Search, *, exponent: int
) -> Fit:
    """Minimise Σw(δ − d)², where each pair's weight w has the factor δ^exponent."""
    if problem.replays:
        return _replay_distances(method, problem, exponent, search)
    points = problem.points
    merged = problem.merged_pairs(WEIGHTINGS[exponent])
    descent = Descent(merged.pairs, merged.twins, problem.p)
    run = search.among(merged.firsts).minimize(descent, complete=problem.complete)
    run, frame = _honouring_pins(problem, descent, run, search)
    places = run.state[merged.position]
    placer = OwnStress(
        space=points.space.detached(),
        places=merged.pairs.by_axis(places),
        exponent=exponent,
    )
    misfit = merged.shared_out(descent.misfit(run.state))
    return _fit(method, problem, descent, placer, places, misfit, run, frame)


def _replay_distances(
    method: str, problem: StressProblem, exponent: int, search: Search
) -> Fit:
    """Lower Σw(δ − d)² among the landmarks, and send all rows through those steps."""
    points, pairs = problem.points, problem.pairs(WEIGHTINGS[exponent])
    start = starting_map(
        pairs.delta, problem.p, search.init, problem.twins(pairs), problem.rng
    )
    replay, places = record_replay(points, pairs, exponent, start, search)
    fields, (error, delta_squared, _) = replay_all(
        method, points, replay, places, pairs.delta
    )
    misfit = Misfit(error, delta_squared)
    return Fit(fields, misfit, [misfit.relative_error()], True)


def fit_disparities(
    method: str, problem: StressProblem, model: Model, search: Search, *, ranks: bool
) -> Fit:
    """Minimise Σw(d̂ − d)² / Σwd², and scale the map so that Σd² = Σδ².

    A model that `ranks` the distances gets them in float64, which keeps their order.
    """
    if problem.replays:
        return _replay_disparities(method, problem, model, search, ranks)
    points = problem.points
    merged = problem.merged_pairs(kernel.UNIFORM, double=ranks)
    descent = model(merged.pairs, merged.twins, problem.p, merged.precision)
    run = search.among(merged.firsts).minimize(descent, complete=problem.complete)
    counts = merged.pairs.weights if problem.weights is None else None
    size = true_size(Pairs(descent.pairs.delta, weights=counts), run.state)
    run = run._replace(state=size * run.state)
    run, frame = _honouring_pins(problem, descent, run, search)
    places, misfit = run.state, descent.misfit(run.state)
    if reason := descent.degeneracy(places, misfit):
        warn(reason)
    placer = OwnStress(
        space=points.space.detached(),
        places=descent.pairs.by_axis(places[merged.position]),
        exponent=0,
        **descent.targets(places)._asdict(),
    )
    places, misfit = places[merged.position], merged.shared_out(misfit)
    return _fit(method, problem, descent, placer, places, misfit, run, frame)


def _replay_disparities(
    method: str, problem: StressProblem, model: Model, search: Search, ranks: bool
) -> Fit:
    """Learn d̂ on the first landmarks. What remains is a metric fit to it, by replay."""
    points, everything = problem.points, problem.pairs(kernel.UNIFORM, double=ranks)
    m, dtype = min(len(everything), N_FOR_CURVE), points.space.descent_precision()
    if points.sample.far is not None:  # An outlier would make the others collapse.
        m = min(m, max(3, int(points.sample.far.argmax())))
    twins = problem.twins(everything)[:m]
    descent = model(everything.among_first(m), twins, problem.p, dtype)
    run = search.among(slice(m)).minimize(descent, complete=True)
    places = run.state * true_size(descent.pairs, run.state)
    if reason := descent.degeneracy(places, descent.misfit(places)):
        warn(reason)
    curve = descent.targets(places)

    targets = Pairs(curve(everything.delta.astype(dtype, copy=False)))
    replay, places = record_replay(points, targets, 0, places, search)
    size = true_size(everything, places)
    fields, (error, _, d_squared) = replay_all(
        method,
        points,
        replay.with_curve(curve, size),
        size * places,
        targets.delta,
        size,
    )
    # Primary ties lower the stress below what any curve gives. Estimate by how much
    # from the first landmarks.
    by_curve = targets.among_first(m).sums(places[:m]).error.sum()
    gain = descent.misfit(places[:m]).error.sum() / by_curve if by_curve > 0 else 1
    return Fit(fields, Misfit(gain * error, d_squared), run.history, run.converged)


def _honouring_pins(
    problem: StressProblem, descent: Descent, run: Run[Floats], search: Search
) -> tuple[Run[Floats], Frame | None]:
    if (pins := problem.own_pins) is None:
        return run, None
    return with_pins(descent, run.state, pins, problem.points.space.unit, search)


def _fit(
    method: str,
    problem: StressProblem,
    descent: Descent,
    placer: OwnStress,
    places: Floats,
    misfit: Misfit,
    run: Run[Floats],
    frame: Frame | None,
) -> Fit:
    points, pins, embedding = problem.points, problem.pins, None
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
        pairs = Pairs(targets, WEIGHTINGS[placer.exponent])
        sums = pairs.sums(placer.places.T, points=embedding[at])
        total = sums.d_squared if is_scale_free else sums.delta_squared
        return [np.array([sums.error, total])]

    parts = table.reduce(of_block, operator.iadd, cost=placer.cost, stage="stress")
    return Misfit(*np.hstack(parts))


def stress_result(
    kind: Kind,
    problem: StressProblem,
    fit: Fit,
    search: Search,
    *,
    power: float,
    ties: Ties | None = None,
) -> StressResult:
    """The method's stress is the relative squared error, to this `power`."""
    warn_unless_converged(fit.converged, search.max_iter)
    table = problem.points.source.table
    return StressResult(
        **fit.fields,
        stress=fit.misfit.relative_error() ** power,
        point_stress=table.cast(fit.misfit.shares()),
        converged=fit.converged,
        n_iter=len(fit.history),
        history=(np.array(fit.history) ** power).astype(table.dtype),
        _stress_kind=kind,
        _ties=ties,
        _weights=problem.condensed_weights(),
    )
