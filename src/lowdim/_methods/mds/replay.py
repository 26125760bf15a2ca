"""A stress map of any number of rows, by replaying steps recorded on landmarks.

Settling the landmarks first and then placing the other rows against them ends far
above the optimum in high dimensions. Here every row lives through the same descent.
"""

import dataclasses
import functools
from typing import Annotated, Any, Self

import numpy as np

from lowdim._core.numerics.products import product
from lowdim._core.numerics.runs import Run, best_of
from lowdim._core.records import record
from lowdim._core.types import Bools, Floats, Ints
from lowdim._graph.outliers import far_limit, middle_row
from lowdim._kernels.mds import pivoting, stress
from lowdim._methods.base.by_distance import precision_of
from lowdim._methods.base.distance_result import distance_fields
from lowdim._methods.base.points import Points
from lowdim._methods.mds.disparities import ShepardCurve
from lowdim._methods.mds.pairs import WEIGHTINGS, Pairs
from lowdim._methods.mds.pivots import Steps, descend_by_pivots
from lowdim._methods.mds.placer import ByStress
from lowdim._methods.mds.search import Search

# Clusters can settle in many arrangements, a few percent of stress apart. So the
# landmarks get a long schedule and several attempts, which add nothing to the cost of
# each further row.
LEAST_STEPS = 4000
LEAST_EPOCHS = 2
N_ATTEMPTS = 10

# How far a typical pair moves toward its distance at first. That falls to 1/m.
FIRST_STEP = 0.3

# Far rows together pull at least as hard as this many ordinary landmarks do.
LEAST_PULL = 30

# The start is a linear function of the squared distances to this many landmarks.
N_ANCHORS = 100
# Each row's stress is estimated from its pairs with this many.
N_VALIDATION = 1000

# A row is far beyond the landmarks at this many times the radius of their map.
FAR = 10


@record("replay")
class Replay(ByStress):
    """Sends a row through the steps that were recorded among the landmarks.

    It starts from a linear function of its squared distances to the first few.
    """

    coefficients: Annotated[Floats, "p a"]
    offset: Annotated[Floats, "p"]
    pivots: Annotated[Ints, "t < m"]
    rates: Annotated[Floats, "t"]
    stands: Annotated[Floats, "t p"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.shape[1], len(self.offset)

    @property
    def cost(self) -> float:
        return self.space.cost + self.stands.size / 6

    @property
    def least_block(self) -> int:
        # Each step waits for the last, so it takes many rows to keep a core busy.
        return max(256, self.space.least_block)

    def place(self, rows: Any) -> Floats:
        return self.place_by(self.distances(rows))

    def distances(self, rows: Any) -> Floats:
        delta = self.space.distances_transposed(rows, precision_of(self.stands))
        return self.targets(delta)

    def place_by(self, delta: Floats) -> Floats:
        """Places for the columns of an (m, n) block of distances."""
        anchors = np.ascontiguousarray(
            delta[: self.coefficients.shape[1]].T, np.float64
        )
        start = product(anchors, self.coefficients, squared=True) + self.offset
        # That formula fails for a row far beyond the landmarks, and under Sammon's
        # weights such distant pivots barely move it. So it starts at its true distance.
        if (far := delta[self.pivots[-1]] > FAR * self._radius).any():
            rays = (
                start[far]
                - self.stands[-1]
                + self._radius * np.eye(1, len(self.offset))
            )
            lengths = delta[self.pivots[-1], far] / np.linalg.norm(rays, axis=1)
            start[far] = self.stands[-1] + rays * lengths[:, None]
        Y = np.ascontiguousarray(start.T, delta.dtype)
        steps = self.pivots.astype(np.intp, copy=False), self.rates, None, self.stands
        pivoting.replay(
            delta, None, WEIGHTINGS[self.exponent], *steps, Y, 0, Y.shape[1]
        )
        return Y.T

    def with_curve(self, curve: ShepardCurve, size: float) -> Self:
        """Steps recorded on the curve's heights, for a map `size` times as large."""
        return dataclasses.replace(
            self,
            # The start is linear in the squared heights, which grow by size².
            coefficients=self.coefficients / size,
            offset=self.offset * size,
            stands=self.stands * size,
            **curve.scaled(size)._asdict(),
        )

    @functools.cached_property
    def _radius(self) -> float:
        return float(np.abs(self.stands - self.stands[-1]).max())

    def _is_consistent(self) -> bool:
        alike = self.rates.dtype == self.stands.dtype
        has_anchors = 0 < self.coefficients.shape[1] <= len(self.space)
        return super()._is_consistent() and alike and has_anchors


def record_replay(
    points: Points,
    pairs: Pairs,
    exponent: int,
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
        places, steps = descend_by_pivots(
            pairs, start, search.rng, epochs, rates, None, strengths
        )
        return Run((places, steps), [pairs.sums(places, exact=False).error.sum()], True)

    places, steps = best_of(attempt() for _ in range(search.n_init or N_ATTEMPTS)).state
    placer = Replay(
        space=points.space.detached(),
        coefficients=coefficients,
        offset=offset,
        exponent=exponent,
        **steps._asdict(),
    )
    return placer, places


def _strengths(masses: Floats | None) -> Floats | None:
    """Far rows are oversampled, so they pull less, but enough to shape their group."""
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
    """The result's fields, and each row's Σw(δ − d)², Σwδ² and Σwd².

    The sums run over some of the landmarks, which aimed for `size` times the distances
    `among` them. Outliers are oversampled, so they are left out of those, and each
    outlier's pairs are instead counted twice from its own side.
    """
    middle = middle_row(among)
    from_middle = size * among[middle]
    far = points.sample.far
    limit = far_limit(from_middle if far is None else from_middle[~far])
    chosen = np.flatnonzero(from_middle <= limit)[:N_VALIDATION]
    validation = places[chosen].astype(placer.stands.dtype, order="C")

    def place_and_measure(rows: Any) -> tuple[Floats, Floats, Bools]:
        delta = placer.distances(rows)
        placed = placer.place_by(delta)
        sums = np.empty((3, len(placed)), delta.dtype)
        weighting = WEIGHTINGS[placer.exponent]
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
