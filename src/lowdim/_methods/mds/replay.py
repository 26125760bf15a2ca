"""A stress map of any number of rows, by replaying steps recorded on landmarks.

Settling the landmarks first and then placing the other rows against them ends far
above the optimum in high dimensions. Here every row lives through the same descent.
"""

from typing import Any

import numpy as np

from lowdim._core.numerics.runs import Run, best_of
from lowdim._core.types import Bools, Floats
from lowdim._graph.landmarks.coverage import far_limit
from lowdim._graph.outliers import middle_row
from lowdim._kernels.mds import stress
from lowdim._methods.base.distance_result import distance_fields
from lowdim._methods.base.points import Points
from lowdim._methods.mds.pairs import Pairs
from lowdim._methods.mds.pinning import Steps, pin
from lowdim._methods.mds.placers import WEIGHTINGS, Replay, Weighting
from lowdim._methods.mds.search import Search

# Clusters can settle in many arrangements, a few percent of stress apart. A slower
# schedule finds better ones, and trying several costs nothing per row.
LEAST_STEPS = 4000
LEAST_EPOCHS = 2
N_ATTEMPTS = 10

# How far a typical pair moves toward its distance at first. That falls to 1/m.
FIRST_STEP = 0.3

# Together, far rows pull at least as hard as this many landmarks, or as all they are.
LEAST_PULL = 30

# The start is a linear function of the squared distances to this many landmarks.
N_ANCHORS = 100
# Each row's stress is estimated from its pairs with this many.
N_VALIDATION = 1000


def record_replay(
    points: Points,
    pairs: Pairs,
    weighting: Weighting,
    start: Floats,
    search: Search,
) -> tuple[Replay, Floats]:
    """Map the landmarks. Gives the placer that repeats their steps, and their map."""
    coefficients, offset, start = linear_start(pairs.delta, start)
    weight = pairs.sums(start, exact=False).typical_weight()
    rates = FIRST_STEP / weight, min(FIRST_STEP, 1 / len(pairs)) / weight
    epochs = max(LEAST_EPOCHS, -(-LEAST_STEPS // len(pairs)))
    strengths = _strengths(points.masses)

    def attempt() -> Run[tuple[Floats, Steps]]:
        places, steps = pin(pairs, start, search.rng, epochs, rates, None, strengths)
        return Run((places, steps), [pairs.sums(places, exact=False).error.sum()], True)

    places, steps = best_of(attempt() for _ in range(search.n_init or N_ATTEMPTS)).state
    placer = Replay(
        space=points.space.detached(),
        coefficients=coefficients,
        offset=offset,
        weighting=weighting,
        **steps._asdict(),
    )
    return placer, places


def _strengths(masses: Floats | None) -> Floats | None:
    """A far row stands for few, and so pulls less, but enough to shape its group."""
    if masses is None:
        return None
    shares = np.minimum(masses / np.median(masses), 1)
    pull = shares[shares < 1].sum() or LEAST_PULL
    return np.minimum(shares * max(1, LEAST_PULL / pull), 1)


def replay_all(
    method: str,
    points: Points,
    placer: Replay,
    places: Floats,
    among: Floats,
    size: float = 1,
) -> tuple[dict[str, Any], Floats]:
    """The result's fields, and each row's Σw(δ − d)², Σwδ² and Σwd² to some
    validation rows.

    The landmarks aimed for `size` times the distances `among` them.

    A far row among those would stand for many that do not exist. So none is, and each
    far row's pairs are counted from its own side, twice.
    """
    middle = middle_row(among)
    from_middle = size * among[middle]
    far = points.sample.far
    limit = far_limit(from_middle if far is None else from_middle[~far])
    chosen = np.flatnonzero(from_middle <= limit)[:N_VALIDATION]
    validation = places[chosen].astype(placer.pins.dtype, order="C")

    def place_and_measure(rows: Any) -> tuple[Floats, Floats, Bools]:
        delta = placer.distances(rows)
        placed = placer.place_by(delta)
        sums = np.empty((3, len(placed)), delta.dtype)
        weighting = WEIGHTINGS[placer.weighting]
        stress.column_sums(delta[chosen], weighting, validation, placed.T, sums)
        return placed, sums.T, delta[middle] > limit

    embedding, sums, is_far = points.source.table.map(
        place_and_measure,
        cost=placer.cost,
        least=placer.least_block,
        stage="placing rows",
    )
    sums = sums.astype(np.float64)
    sums[~is_far] += sums[is_far].sum(axis=0) / np.count_nonzero(~is_far)
    return distance_fields(method, points, placer, places, embedding=embedding), sums.T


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
    ridge = 1e-8 * (np.trace(gram) or 1) * np.eye(len(gram))
    coefficients = np.linalg.solve(gram + ridge, known.T @ start)
    return coefficients.T, -mean @ coefficients, squares @ coefficients
