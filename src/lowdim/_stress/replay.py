"""A stress map of any number of rows, by replaying steps recorded on landmarks.

Settling the landmarks first and then placing the other rows against them ends far
above the optimum in high dimensions. Here every row lives through the same descent.
"""

from typing import Any

import numpy as np

from lowdim._core.types import Floats
from lowdim._kernels import stress
from lowdim._pipeline.problem import Problem
from lowdim._stress.descent import pinning_rates
from lowdim._stress.pairs import Pairs
from lowdim._stress.pinning import pin
from lowdim._stress.placers import WEIGHTINGS, Replay, Weighting

# Clusters can settle in many arrangements, a few percent of stress apart. A slower
# schedule finds better ones, and trying several costs nothing per row.
LEAST_STEPS = 4000
LEAST_EPOCHS = 2
N_ATTEMPTS = 10

N_ANCHORS = 100
N_JUDGES = 1000


def record_replay(
    problem: Problem,
    pairs: Pairs,
    weighting: Weighting,
    start: Floats,
    n_init: int | None,
) -> tuple[Replay, Floats]:
    """Map the landmarks. Gives the placer that repeats their steps, and their map."""
    coefficients, offset, start = linear_start(pairs.delta, start)
    rates = pinning_rates(pairs.sums(start, exact=False))
    epochs = max(LEAST_EPOCHS, -(-LEAST_STEPS // len(pairs)))
    runs = (
        pin(pairs, start, problem.rng, epochs, rates)
        for _ in range(n_init or N_ATTEMPTS)
    )
    places, steps = min(
        runs, key=lambda run: pairs.sums(run[0], exact=False).error.sum()
    )
    placer = Replay(
        space=problem.space.detached(),
        coefficients=coefficients,
        offset=offset,
        weighting=weighting,
        **steps._asdict(),
    )
    return placer, places


def replay_all(
    method: str, problem: Problem, placer: Replay, places: Floats
) -> tuple[dict[str, Any], Floats]:
    """The result's fields, and each row's Σw(δ − d)², Σwδ² and Σwd² to some judges."""
    judges = places[:N_JUDGES].astype(placer.pins.dtype, order="C")

    def place_and_judge(rows: Any) -> tuple[Floats, Floats]:
        delta = placer.distances(rows)
        points = placer.place_by(delta)
        sums = np.empty((3, len(points)), delta.dtype)
        weighting = WEIGHTINGS[placer.weighting]
        stress.column_sums(delta[:N_JUDGES], weighting, judges, points.T, sums)
        return points, sums.T

    embedding, sums = problem.source.table.map(
        place_and_judge,
        cost=placer.cost,
        least=placer.least_block,
        stage="placing rows",
    )
    fields = problem.fields(method, placer, places, embedding=embedding)
    return fields, sums.T.astype(np.float64)


def linear_start(delta: Floats, start: Floats) -> tuple[Floats, Floats, Floats]:
    """Regress the start on the squared distances to a few anchors, and give the fit.

    Under the Euclidean metric, this can express any projection within their span.
    The start may cover only the first rows.
    """
    n_anchors = min(N_ANCHORS, (len(start) + 3) // 2)
    squares = delta[:, :n_anchors].astype(np.float64) ** 2
    mean = squares[: len(start)].mean(axis=0)
    squares -= mean
    known = squares[: len(start)]
    gram = known.T @ known
    ridge = 1e-8 * np.trace(gram) * np.eye(len(gram))
    coefficients = np.linalg.solve(gram + ridge, known.T @ start)
    return coefficients.T, -mean @ coefficients, squares @ coefficients
