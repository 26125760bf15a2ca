"""Posing a problem whose pairs have weights, or are missing."""

import dataclasses

import numpy as np

from lowdim._core.types import Bools, Data, Floats, Ints, Landmarks, Seed
from lowdim._geodesic.source import Source, read_source
from lowdim._neighbors.graphs import components, describe_parts
from lowdim._pipeline.problem import Problem, pose, require_spread
from lowdim._pipeline.prototypes import Prototypes
from lowdim._spaces.metrics import Curvilinear, Metric
from lowdim._spaces.precomputed import MatrixSpace, matrix_space, read_weights
from lowdim._stress.pairs import Pairs

AUTO_LANDMARKS = 4000


@dataclasses.dataclass(frozen=True)
class WeightedProblem:
    """A problem with the caller's weights, as a square matrix in input order."""

    problem: Problem
    weights: Floats | None

    @property
    def complete(self) -> bool:
        return self.weights is None and self.problem.source.complete

    def pairs(self, weighting: int, *, double: bool = False) -> Pairs:
        """The space's pairs, in float64 if `double` and else as suits a descent."""
        space = self.problem.space
        delta = space.matrix(np.float64 if double else space.descent_precision())
        pairs = weighted_pairs(delta, weighting, self.weights, self.problem.chosen)
        if not self.complete:
            _require_connected(pairs.delta >= 0)
        require_spread(pairs.delta)
        return pairs

    def twins(self, pairs: Pairs) -> Ints:
        """Only the twins whose weights agree too, since others may rightly part."""
        twins = self.problem.space.twins().copy()
        if pairs.weights is not None:
            for row in np.flatnonzero(twins != np.arange(len(twins))):
                differ = pairs.weights[row] != pairs.weights[twins[row]]
                differ[[row, twins[row]]] = False
                if differ.any():
                    twins[row] = row
        return twins

    def condensed_weights(self) -> Floats | None:
        if self.weights is None:
            return None
        return self.weights[~np.tri(len(self.weights), dtype=bool)]


def pose_weighted(
    X: Data,
    p: int,
    weights: Data | None,
    metric: Metric,
    prototypes: Prototypes,
    landmarks: Landmarks,
    rng: Seed,
) -> WeightedProblem:
    if weights is not None and prototypes is not None:
        raise ValueError(
            "weights belong to pairs of rows, which prototypes replace. Give only one."
        )
    source = read_source(X, metric, missing=True)
    square = None if weights is None else read_weights(weights, source.table)
    if square is not None or not source.complete:
        if landmarks not in ("auto", None):
            raise ValueError(
                "Weights and missing pairs need an exact fit. Leave out landmarks."
            )
        landmarks = None
    # A path is weighed as a whole, and needs the lengths of all its links.
    if square is not None and not isinstance(source.metric, Curvilinear):
        source = _without_unweighted(source, square)
    problem = pose(
        source,
        p,
        landmarks=landmarks,
        auto_landmarks=AUTO_LANDMARKS,
        rng=rng,
        prototypes=prototypes,
    )
    return WeightedProblem(problem, square)


def weighted_pairs(
    delta: Floats, weighting: int, weights: Floats | None, rows: Ints
) -> Pairs:
    """The pairs among some rows of `weights`. Those of weight 0 become missing."""
    if weights is None:
        return Pairs(delta, weighting)
    own = weights[np.ix_(rows, rows)].astype(delta.dtype, copy=False)
    known = np.where(own > 0, delta, -1)
    np.fill_diagonal(known, 0)
    return Pairs(known, weighting, own)


def _without_unweighted(source: Source, weights: Floats) -> Source:
    """Blank the given distances of weight 0, so that they do not even set the unit."""
    ignored = (weights == 0) & ~np.eye(len(weights), dtype=bool)
    if not (isinstance(source.given, MatrixSpace) and ignored.any()):
        return source
    blanked = np.where(ignored, np.nan, source.table.values)
    return dataclasses.replace(source, given=matrix_space(blanked, missing=True)[1])


def _require_connected(known: Bools) -> None:
    # A graph of N² links is slow to build, and one row usually reaches all in two.
    if known[known[0]].any(axis=0).all():
        return
    count, labels = components(known)
    if count > 1:
        raise ValueError(
            "The known pairs do not connect the rows: they leave "
            f"{describe_parts(labels)}. Give some distances between the parts, "
            "or map each by itself."
        )
