"""Fitting a map to its distances, for the methods that minimise a stress."""

import dataclasses
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from lowdim._core.options import check_stopping
from lowdim._core.records import PER_ROW, record
from lowdim._core.types import Data, Floats, Init, Landmarks, Seed
from lowdim._core.warnings import warn_unless_converged
from lowdim._geometry.graphs import components, describe_parts
from lowdim._geometry.metrics import Metric
from lowdim._geometry.precomputed import read_weights
from lowdim._geometry.reading import read_source
from lowdim._pipeline.problem import DistanceResult, Problem, pose, require_spread
from lowdim._pipeline.replay import fit_by_replay
from lowdim._placers.by_distance import WEIGHTINGS, OwnStress, Weighting
from lowdim._solvers.monotone import Ties
from lowdim._solvers.pairs import Pairs
from lowdim._solvers.stress import default_starts, minimize_stress, starting_map

AUTO_LANDMARKS = 4000

Kind = Literal["sammon", "metric", "interval", "kruskal"]


@record("stress_result")
class StressResult(DistanceResult):
    """The map of `sammon` or `metric_mds`: a `Projection` with these fields.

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
        The stress after each of them.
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


@dataclasses.dataclass(frozen=True)
class StressProblem:
    """A problem with its pairs. `weights` is the caller's matrix, in input order."""

    problem: Problem
    pairs: Pairs
    weights: Floats | None

    @property
    def complete(self) -> bool:
        return self.weights is None and self.problem.source.complete


def pose_stress(
    X: Data,
    p: int,
    weighting: Weighting,
    *,
    weights: Data | None,
    metric: Metric,
    landmarks: Landmarks,
    rng: Seed,
) -> StressProblem:
    source = read_source(X, metric, missing=True)
    square = None if weights is None else read_weights(weights, source.table.n)
    if square is not None or not source.complete:
        if landmarks not in ("auto", None):
            raise ValueError(
                "Weights and missing pairs need an exact fit. Leave out landmarks."
            )
        landmarks = None
    problem = pose(
        source, p, landmarks=landmarks, auto_landmarks=AUTO_LANDMARKS, rng=rng
    )
    pairs = Pairs(
        problem.space.matrix(problem.space.descent_precision()), WEIGHTINGS[weighting]
    )
    if square is not None:
        shuffled = square[np.ix_(problem.chosen, problem.chosen)].astype(
            pairs.delta.dtype
        )
        known = np.where(shuffled > 0, pairs.delta, -1)
        np.fill_diagonal(known, 0)
        pairs = Pairs(known, pairs.weighting, shuffled)
    posed = StressProblem(problem, pairs, square)
    if not posed.complete:
        count, labels = components(pairs.delta >= 0)
        if count > 1:
            raise ValueError(
                "The known pairs do not connect the rows: they leave "
                f"{describe_parts(labels)}. Give some distances between the parts, "
                "or map each by itself."
            )
    require_spread(pairs.delta)
    return posed


def fit_stress(
    method: str,
    kind: Kind,
    posed: StressProblem,
    init: Init,
    n_init: int | None,
    max_iter: int,
    tol: float,
) -> StressResult:
    n_init, max_iter, tol = check_stopping(n_init, max_iter, tol)
    problem, pairs = posed.problem, posed.pairs
    weighting: Weighting = "inverse" if kind == "sammon" else "uniform"
    twins = problem.space.twins()
    if posed.weights is not None:
        twins = _equally_weighted(twins, pairs)
    given = problem.start(init)
    start = starting_map(
        pairs.delta, problem.p, given, twins, problem.rng, complete=posed.complete
    )

    fields: dict[str, Any]
    if problem.exact:
        keep_shape = isinstance(given, np.ndarray)
        places, history, converged = minimize_stress(
            pairs,
            start,
            twins,
            problem.rng,
            keep_shape=keep_shape,
            n_init=n_init or (1 if keep_shape else default_starts(len(pairs))),
            max_iter=max_iter,
            tol=tol,
        )
        placer = OwnStress(
            space=problem.space.detached(),
            places=pairs.by_axis(places),
            weighting=weighting,
        )
        fields, sums = problem.fields(method, placer, places), pairs.sums(places)
        shares = problem.in_input_order(sums.shares())
    else:
        fields, sums = fit_by_replay(
            method, problem, pairs, weighting, start, n_init or 1
        )
        history, converged, shares = [sums.relative_error()], True, sums.shares()

    warn_unless_converged(converged, max_iter)
    power, cast = 1.0 if kind == "sammon" else 0.5, problem.source.table.cast
    return StressResult(
        **fields,
        stress=sums.relative_error() ** power,
        point_stress=cast(shares),
        converged=converged,
        n_iter=len(history),
        history=cast(np.array(history) ** power),
        _stress_kind=kind,
        _ties=None,
        _weights=None if posed.weights is None else _condensed(posed.weights),
    )


def _equally_weighted(twins: Any, pairs: Pairs) -> Any:
    """Only the twins whose weights agree too, since the others may rightly part."""
    assert pairs.weights is not None
    twins = twins.copy()
    for row in np.flatnonzero(twins != np.arange(len(twins))):
        differ = pairs.weights[row] != pairs.weights[twins[row]]
        differ[[row, twins[row]]] = False
        if differ.any():
            twins[row] = row
    return twins


def _condensed(square: Floats) -> Floats:
    return square[~np.tri(len(square), dtype=bool)]
