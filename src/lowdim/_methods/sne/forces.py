"""The terms of the gradient: attraction, repulsion, layout and springs."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.numerics.lists import as_matrix
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.table import Table
from lowdim._graph.search.winners import Winners
from lowdim._kernels.distances import pairwise
from lowdim._kernels.embedding import centroids, pulls, pushes, tree
from lowdim._methods.sne.affinities import Block

Tasks = Sequence[Callable[[], object]]

# Without exaggeration the map is large, and forces between far points change so slowly
# that one sum serves several steps. On a compact map that would make the points swing.
STEPS_A_FAR_FORCE = 4


class Step(NamedTuple):
    """A step of the descent, numbered from 0 in each phase.

    `places` are laid out as by `zero_field`.
    """

    places: Floats
    number: int
    exaggeration: float

    @property
    def renews_far_forces(self) -> bool:
        return self.exaggeration > 1 or self.number % STEPS_A_FAR_FORCE == 0


class Force(Protocol):
    """One term of the gradient, which is `strength` times `field`.

    `cost` is the nanoseconds of an update, as far as threads can share it.
    """

    field: Floats
    strength: float
    cost: float

    def update(self, step: Step) -> Iterator[Tasks]:
        """Bring the term up to date, in rounds of tasks that may run at once.

        The descent runs the first rounds of all its forces together, and so on. A
        step then wakes the threads at most twice, however many forces there are.
        """
        ...


def zero_field(n: int, p: int) -> Floats:
    """A float32 vector for each point, padded to the kernels' even width."""
    return np.zeros((n, p + p % 2), np.float32)


def as_field(places: Floats) -> Floats:
    field = zero_field(*places.shape)
    field[:, : places.shape[1]] = places
    return field


class Attraction:
    """Σ P·q·(y − y′) over one kind of link, where q = 1 / (tail + d²)."""

    def __init__(
        self, blocks: Sequence[Block], p: int, tail: float, far: bool = False
    ) -> None:
        self.blocks, self.tail, self.far = blocks, tail, far
        self.field = zero_field(sum(len(block.weights) for block in blocks), p)
        self.strength = 0.0
        self.cost = sum(block.size for block in blocks) * p / 8

    def update(self, step: Step) -> Iterator[Tasks]:
        self.strength = step.exaggeration
        if self.far and not step.renews_far_forces:
            return
        attract = functools.partial(pulls.attract, step.places)
        yield [
            functools.partial(attract, *block, self.tail, self.field)
            for block in self.blocks
        ]


def divergence(kinds: Sequence[Attraction], places: Floats, normaliser: float) -> float:
    """KL(P ‖ Q) = Σ P·log(P / w) + log Z, where w = q^tail and Z = Σ w."""
    n, tail, by_axis = len(places), kinds[0].tail, np.ascontiguousarray(places.T)

    def of_rows(blocks: tuple[Block, ...]) -> float:
        P = functools.reduce(operator.add, (block.matrix(n) for block in blocks))
        own = slice(blocks[0].first, blocks[0].first + P.shape[0])
        squares = np.full(P.nnz, tail, np.float32)
        for axis in by_axis:
            squares += np.square(
                axis[own].repeat(np.diff(P.indptr)) - axis.take(P.indices)
            )
        logs = np.log(np.maximum(P.data, 1e-30)) + tail * np.log(squares)
        return float(np.sum(P.data * (logs + np.log(normaliser)), dtype=np.float64))

    strips = list(zip(*(pull.blocks for pull in kinds), strict=True))
    return max(sum(each(of_rows, strips)), 0.0)


# In this many steps, few points leave their cells.
STEPS_A_TREE = 8

# A cell acts as one body where it is seen under less than this angle. The forces are
# then good to 3%, and under the finer one the divergence is good to 0.003.
ANGLE, FINE_ANGLE = 0.7, 0.25

# Added to a cell's squared distance. The kernel is nearly flat at that scale.
SOFTENING = 0.25

# How many bodies usually act on a group, by the map's dimension. Beyond these, Barnes
# and Hut's rule opens most of the cells.
USUAL_BODIES = {1: 300, 2: 300, 3: 900}

# How many sampled bodies act on a group. Twice as many add under 0.01 to the AUC.
SAMPLES, FINE_SAMPLES = 160, 2000

# Below this many nanoseconds, one thread repels while another attracts.
WORTH_SPLITTING = 500_000

# The length of the lists is set by trying so many groups, so many times.
TRIAL_GROUPS, TRIALS = 16, 3


def repulsion(
    n: int, p: int, tail: float, rng: np.random.Generator, fine: bool = False
) -> "TreeRepulsion":
    """The kind that suits p axes. A `fine` one is for measuring the divergence."""
    if p in USUAL_BODIES:
        return TreeRepulsion(n, p, tail, FINE_ANGLE if fine else ANGLE, USUAL_BODIES[p])
    return SampledRepulsion(n, p, tail, FINE_SAMPLES if fine else SAMPLES, rng)


class TreeRepulsion:
    """−Σ w·q·(y − y′) / Z, where q = 1 / (tail + d²), w = q^tail and Z = Σ w.

    As Barnes and Hut have it, a cell that is seen under less than `angle` acts from its
    centre of mass. `length` is a guess at how many bodies then act on a group.
    """

    def __init__(self, n: int, p: int, tail: float, angle: float, length: int) -> None:
        self.p, self.tail, self._length = p, tail, min(n, length)
        self.field, self.strength, self.normaliser = zero_field(n, p), 0.0, 0.0
        self.cost = n * self._length * (p + 1) / 12
        # On a line, all of a cell's width lies along the line of sight.
        self._angle = angle / 2 if p == 1 else angle
        self._order, self._spare, self._all_groups = np.empty((3, n), np.int32)
        self._all_nodes = np.empty((2 * n, 3), np.int32)
        self._sizes = np.empty(2 * n, np.float32)
        self._bodies = np.empty((3 * n, p + 1), np.float32)
        self._centres = self._bodies

    def update(self, step: Step) -> Iterator[Tasks]:
        def prepare() -> None:
            if step.number % STEPS_A_TREE == 0:
                self._rebuild(step.places)
            self._follow(step.places)

        def alone() -> None:
            prepare()
            for task in self._tasks:
                task()

        if self.cost < WORTH_SPLITTING:
            yield [alone]
        else:
            yield [prepare]
            yield self._tasks
        self.normaliser = max(float(self._normalisers.sum()), 1e-30)
        self.strength = -1 / self.normaliser

    def _follow(self, places: Floats) -> None:
        tree.weigh(places, self._order, self._nodes, self._bodies)

    def _rebuild(self, places: Floats) -> None:
        room = self._spare, self._all_nodes, self._sizes, self._all_groups
        n_nodes, n_groups = tree.build(places, self.p, self._order, *room)
        self._nodes = self._all_nodes[:n_nodes]
        self._groups = self._all_groups[:n_groups]
        self._normalisers = np.zeros(n_groups)
        self._lists: dict[int, tuple[Ints, Ints]] = {}
        blocks = spans(n_groups, 4 * self.cost / n_groups)
        self._tasks = [functools.partial(self._repel, block) for block in blocks]

    def _repel(self, block: slice) -> None:
        groups = self._groups[block]
        if block.start not in self._lists:
            self._lists[block.start] = self._walk(groups)
        cells = self._bodies, self._order, self._nodes, groups
        out = self.field, self._normalisers[block]
        pushes.repel(*cells, *self._lists[block.start], self.tail, *out)

    def _walk(self, groups: Ints) -> tuple[Ints, Ints]:
        cells = self._centres, self._nodes, self._sizes, groups
        box = np.empty(2 * self.p, np.float32)
        starts = np.empty(len(groups) + 1, np.intp)
        lists = np.empty(len(groups) * self._length, np.int32)
        while not tree.list_bodies(*cells, self._angle, SOFTENING, box, lists, starts):
            lists = np.empty(2 * len(lists), np.int32)
        return lists, starts


class SampledRepulsion(TreeRepulsion):
    """A cell acts from one of its points, drawn anew at each step, with all its mass.

    That is right on average however wide the cell is, so the work need not grow with
    the dimension. A cell is opened while its mass over its squared distance is large,
    so near points act one by one, and all bodies carry a like share of Z.
    """

    def __init__(
        self, n: int, p: int, tail: float, samples: int, rng: np.random.Generator
    ) -> None:
        super().__init__(n, p, tail, math.sqrt(n / samples), 2 * samples)
        self._samples, self._rng = samples, rng
        self._centres = np.empty_like(self._bodies)

    def _rebuild(self, places: Floats) -> None:
        super()._rebuild(places)
        tree.weigh(places, self._order, self._nodes, self._centres)
        # With masses for squared sizes, the walk's rule is the one above.
        self._sizes[: len(self._nodes)] = self._nodes[:, 1] - self._nodes[:, 0]
        tried = self._groups[:: 1 + len(self._groups) // TRIAL_GROUPS].copy()
        for _ in range(TRIALS):
            length = self._walk(tried)[1][-1] / len(tried)
            self._angle *= math.sqrt(length / self._samples)

    def _follow(self, places: Floats) -> None:
        draws = self._rng.random(len(self._nodes), np.float32)
        tree.sample(places, self._order, self._nodes, draws, self._bodies)


# Enough to tell apart the groups that one picture can show.
CELLS = 100

# Cells beyond the radius that holds this share of the rows are drawn in to it. At their
# true distance, a few outliers would shrink the rest of the map to a dot.
INNER_SHARE = 0.95

# The force at layout=1. At twice this, clusters begin to touch.
STRENGTH = 2.0


def cut_into_cells(points: Floats, rng: np.random.Generator) -> Ints:
    """One step of k-means from random rows. More steps change no score."""
    cells = _nearest(points, points[rng.permutation(len(points))[:CELLS]])
    return _nearest(points, _means(points, cells))


class Layout:
    """Σ m′·(1 − δ/d)·(c − c′) for a row's cell, over the map's squared radius.

    The links set the map's size, so δ is rescaled at each step to leave that alone.

    `points` are the rows' coordinates in the data, and `weights` the sums of their
    links, with a mean of 1. A row is pushed in proportion to its weight, and less
    once it is far from its cell. An equal push would carry a loose row off the map.
    """

    def __init__(
        self, points: Floats, cells: Ints, weights: Floats, p: int, layout: float
    ) -> None:
        n, self._layout = len(points), layout
        self._weights = np.maximum(weights, 1e-6, dtype=np.float32)
        self._cells = np.unique(cells, return_inverse=True)[1].astype(np.int32)
        self._totals = np.bincount(self._cells, self._weights).astype(np.float32)
        masses, centres = np.bincount(self._cells) / n, _means(points, self._cells)
        self._masses = masses.astype(np.float32)
        self._distances = _wanted_distances(centres, masses).astype(np.float32)

        self.field, self.strength, self.cost = zero_field(n, p), 0.0, 0.0
        m, width = len(masses), self.field.shape[1]
        shapes = (width, m), (m, width), (m,)
        self._scratch = [np.empty(shape, np.float32) for shape in shapes]

    def update(self, step: Step) -> Iterator[Tasks]:
        self.strength = STRENGTH * self._layout * step.exaggeration / len(self.field)
        if not step.renews_far_forces:
            return
        cells = self._cells, self._weights, self._totals, self._masses, self._distances
        arrays = step.places, *cells, *self._scratch, self.field
        yield [functools.partial(centroids.stress_slopes, *arrays)]


def _wanted_distances(centres: Floats, masses: Floats) -> Floats:
    median = np.quantile(centres, 0.5, axis=0, weights=masses, method="inverted_cdf")
    offsets = centres - median
    radii = np.linalg.norm(offsets, axis=1)
    inner = np.quantile(radii, INNER_SHARE, weights=masses, method="inverted_cdf")
    offsets *= np.minimum(1, (inner or radii.max()) / np.maximum(radii, 1e-30))[:, None]
    distances: Floats = norms.between(offsets, offsets, pairwise.EUCLIDEAN)
    return distances / (distances.max() or 1)


def _nearest(points: Floats, centres: Floats) -> Ints:
    """Each point's centre, numbered among those that have a point."""
    winners = Winners(centres, 1.0, pairwise.EUCLIDEAN)
    cells = Table(points).map(lambda rows: winners.find(rows)[1], cost=winners.cost)
    return (np.cumsum(np.bincount(cells[:, 0]) > 0) - 1)[cells[:, 0]]


def _means(points: Floats, cells: Ints) -> Floats:
    counts, ones = np.bincount(cells), np.ones((len(cells), 1), np.float32)
    sums = as_matrix(cells, ones, len(counts)).T @ points
    return (sums / counts[:, None]).astype(np.float32)


# At stiffness=1, a pin pulls as a link with this share of all the row's weight. The
# neighbours then win wherever they agree on another place.
PIN_SHARE = 0.25

# A stiffer spring than this is rigid in float32.
STIFFEST = 1e12


class Pinning(NamedTuple):
    """`pins` is NaN for a free row. A spring pulls hardest at about `width` from it."""

    pins: Floats
    stiffness: float
    width: float


class Springs:
    """A link from each pinned row to its pin, in proportion to the row's `weights`.

    `mobility` is the share of a step that each row may take, so that a stiff spring
    does not swing. It is 0 for a rigid one.
    """

    cost = 0.0

    def __init__(self, pinning: Pinning, weights: Floats) -> None:
        pins, stiffness, width = pinning
        pinned, self._rigid = ~np.isnan(pins[:, :1]), stiffness > STIFFEST
        self._pins, self._softening = as_field(np.nan_to_num(pins)), 1 + width**2
        constants = pinned * weights[:, None] * PIN_SHARE * min(stiffness, STIFFEST)
        self._constants = constants.astype(np.float32)
        yielding = 1 / (1 + self._constants / self._softening)
        self.mobility: Floats = yielding * ~(pinned & self._rigid)
        self.field, self.strength = zero_field(*pins.shape), 0.0

    def update(self, step: Step) -> Iterator[Tasks]:
        def pull() -> None:
            offsets = np.subtract(step.places, self._pins, out=self.field)
            squares = np.einsum("ij,ij->i", offsets, offsets)[:, None]
            offsets *= self._constants / (self._softening + squares)

        self.strength = step.exaggeration / len(self.field)
        yield [] if self._rigid else [pull]
