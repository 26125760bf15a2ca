"""The pairs whose stress is to be minimised: some weighted, missing or pinned."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from lowdim._core.types import Bools, Data, Floats, Ints, Landmarks, Precision, Seed
from lowdim._data.edges import components, describe_parts
from lowdim._data.matrices import read_weights
from lowdim._data.options import check_rng
from lowdim._data.pins import Pins, read_pins
from lowdim._data.source import Source, read_source
from lowdim._data.spaces.keys import first_equal
from lowdim._data.spaces.metrics import PRECOMPUTED, Metric
from lowdim._graph.landmarks.sampling import check_dimension
from lowdim._methods.base.points import (
    Points,
    Prototypes,
    check_sizes,
    choose_points,
    require_spread,
)
from lowdim._methods.mds.pairs import Misfit, Pairs

# Each row replays one step for each landmark, and needs thousands to settle.
AUTO_LANDMARKS = 4000

# Merging equal rows needs a matrix of weights, so it pays only if it halves the pairs.
MERGED_SHARE = 0.5**0.5


class Merged(NamedTuple):
    """The pairs of a space, in which one row may stand for all that equal it.

    Row i of `pairs` is the space's row firsts[i], and the space's row j is row
    position[j] of `pairs`. Equal rows that were not merged are `twins`.
    """

    pairs: Pairs
    twins: Ints
    firsts: Ints
    position: Ints
    precision: Precision

    def shared_out(self, misfit: Misfit) -> Misfit:
        """The misfit of each row of the space."""
        counts = np.bincount(self.position)
        return Misfit(*((part / counts)[self.position] for part in misfit))


@dataclasses.dataclass(frozen=True)
class StressProblem:
    """Shuffled points, and the caller's square weights and pins, in input order."""

    points: Points
    p: int
    rng: np.random.Generator
    weights: Floats | None
    pins: Pins | None

    @property
    def replays(self) -> bool:
        """Whether all rows are to repeat the descent of landmarks."""
        return not self.points.exact and self.pins is None

    @property
    def own_pins(self) -> Pins | None:
        """Those of the space's rows."""
        pins = self.pins
        return pins and pins._replace(places=pins.places[self.points.rows])

    @property
    def complete(self) -> bool:
        return self.weights is None and self.points.source.complete

    def pairs(self, weighting: int, *, double: bool = False) -> Pairs:
        """The space's pairs, in float64 if `double` and else as suits a descent."""
        space = self.points.space
        delta = space.matrix(np.float64 if double else self._precision)
        pairs = weighted_pairs(delta, weighting, self.weights, self.points.rows)
        if not self.complete:
            _require_connected(pairs.delta >= 0)
        require_spread(pairs.delta)
        return pairs

    def merged_pairs(self, weighting: int, *, double: bool = False) -> Merged:
        """As `pairs`, but if many rows are equal, one weighs as much as all of them."""
        space, rows = self.points.space, np.arange(len(self.points.space))
        firsts = np.flatnonzero(self._equal == rows)
        pays = 1 < len(firsts) <= MERGED_SHARE * self.points.n
        if not (pays and self.complete and self.pins is None):
            pairs = self.pairs(weighting, double=double)
            return Merged(pairs, self.twins(pairs), rows, rows, self._precision)
        space, position = space.subset(firsts), np.searchsorted(firsts, self._equal)
        precision = space.descent_precision()
        delta = space.matrix(np.float64 if double else precision)
        counts = np.bincount(position, self.points.counts).astype(delta.dtype)
        require_spread(delta)
        weights = np.outer(counts, counts)
        np.fill_diagonal(weights, counts * (counts - 1))
        pairs = Pairs(delta, weighting, weights)
        return Merged(pairs, rows[: len(firsts)], firsts, position, precision)

    @functools.cached_property
    def _equal(self) -> Ints:
        return self.points.space.twins()

    @functools.cached_property
    def _precision(self) -> Precision:
        return self.points.space.descent_precision()

    def twins(self, pairs: Pairs) -> Ints:
        """For each point, the first that is equal, with equal weights and pin."""
        twins = _with_equal_weights(self._equal, pairs.weights)
        if pins := self.own_pins:
            return first_equal(np.column_stack([twins, pins.places]))
        return twins

    def condensed_weights(self) -> Floats | None:
        if self.weights is None:
            return None
        return self.weights[~np.tri(len(self.weights), dtype=bool)]


def stress_problem(
    X: Data,
    p: int,
    weights: Data | None,
    metric: Metric,
    prototypes: Prototypes,
    landmarks: Landmarks,
    rng: Seed,
    pin: Data,
    stiffness: float,
) -> StressProblem:
    if pin is not None and prototypes is not None:
        raise ValueError(
            "pin belongs to rows, which prototypes replace. Give only one."
        )
    if weights is not None and prototypes is not None:
        raise ValueError(
            "weights belong to pairs of rows, which prototypes replace. Give only one."
        )
    source = read_source(X, metric, missing=prototypes is None)
    p, generator = check_dimension(p, source.table.n), check_rng(rng)
    pins = read_pins(pin, stiffness, source.table, p)
    square = None if weights is None else read_weights(weights, source.table)
    if square is not None or not (source.complete or source.given is None):
        if landmarks not in ("auto", None):
            raise ValueError(
                "Weights and missing pairs need an exact fit. Leave out landmarks."
            )
        landmarks = None
    # A shortest path may run through a pair of weight 0, so it needs that length.
    if square is not None and not source.paths:
        source = _without_unweighted(source, square)
    _, m = check_sizes(source, p, landmarks, prototypes, AUTO_LANDMARKS)
    points = choose_points(source, m, prototypes, generator)
    if pins:
        pins = _shared_with_twins(pins, source, square)
        points = points.including(np.flatnonzero(pins.pinned), generator)
    return StressProblem(points.shuffled(generator), p, generator, square, pins)


def _with_equal_weights(twins: Ints, weights: Floats | None) -> Ints:
    """Equal rows whose weights differ may rightly part, so they are no twins."""
    twins = twins.copy()
    if weights is not None:
        for row in np.flatnonzero(twins != np.arange(len(twins))):
            differ = weights[row] != weights[twins[row]]
            differ[[row, twins[row]]] = False
            if differ.any():
                twins[row] = row
    return twins


def _shared_with_twins(pins: Pins, source: Source, weights: Floats | None) -> Pins:
    """A free row that equals a pinned one takes the same pin."""
    if source.is_graph or not source.table.in_memory:
        return pins
    twins = source.straight_space(np.arange(source.table.n)).twins()
    twins = _with_equal_weights(twins, weights)
    pinned = np.flatnonzero(pins.pinned)
    groups, firsts = np.unique(twins[pinned], return_index=True)
    shared = np.full_like(pins.places, np.nan)
    shared[groups] = pins.places[pinned[firsts]]
    places = np.where(pins.pinned[:, None], pins.places, shared[twins])
    return pins._replace(places=places)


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
    if not (source.kind == "distances" and ignored.any()):
        return source
    blanked = np.where(ignored, np.nan, source.table.values)
    return dataclasses.replace(
        source, given=read_source(blanked, PRECOMPUTED, missing=True).given
    )


def _require_connected(known: Bools) -> None:
    # A graph of N² links is slow to build, and the first row usually reaches all the
    # others in two steps.
    if known[known[0]].any(axis=0).all():
        return
    count, labels = components(known)
    if count > 1:
        raise ValueError(
            "The known pairs do not connect the rows: they leave "
            f"{describe_parts(labels)}. Give some distances between the parts, "
            "or map each by itself."
        )
