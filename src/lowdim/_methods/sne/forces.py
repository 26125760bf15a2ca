"""The terms of the gradient: attraction, repulsion, layout and springs."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.threads import each
from lowdim._core.types import Floats, Ints
from lowdim._kernels.distances import pairwise
from lowdim._kernels.embedding import centroids, pulls, pushes, tree
from lowdim._methods.base.springs import Springs
from lowdim._methods.sne.affinities import Block

Tasks = Sequence[Callable[[], object]]


class Step(NamedTuple):
    """A step of the descent. Its `places` are laid out as by `zero_field`.

    Only some steps `rebuild` the tree and the layout's targets, or `renew_far_forces`.
    In between, those keep their last values.
    """

    places: Floats
    exaggeration: float
    rebuild: bool = True
    renew_far_forces: bool = True


class Force(Protocol):
    """One term of the gradient, which is `strength` times `field`."""

    field: Floats
    strength: float

    def update(self, step: Step) -> Iterator[Tasks]:
        """Bring the term up to date, in rounds of tasks that may run at once.

        The descent runs the first rounds of all its forces together, and then the
        second rounds, so one force's serial work overlaps the others' parallel work.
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

    def update(self, step: Step) -> Iterator[Tasks]:
        self.strength = step.exaggeration
        if self.far and not step.renew_far_forces:
            return
        attract = functools.partial(pulls.attract, step.places)
        yield [
            functools.partial(attract, block, self.tail, self.field)
            for block in self.blocks
        ]


# Each task of the divergence needs N numbers of scratch, so a task is several blocks.
BLOCKS_A_TASK = 4


def divergence(kinds: Sequence[Attraction], places: Floats, normaliser: float) -> float:
    """KL(P ‖ Q), where P is the sum of the `kinds`, and Q = q^tail / normaliser."""
    strips = list(zip(*(kind.blocks for kind in kinds), strict=True))
    tail, log_z = kinds[0].tail, math.log(normaliser)

    def of_strips(first: int) -> float:
        scratch = np.zeros(len(places), np.float32)
        return sum(
            pulls.divergence(places, blocks, tail, log_z, scratch)
            for blocks in strips[first : first + BLOCKS_A_TASK]
        )

    return max(sum(each(of_strips, range(0, len(strips), BLOCKS_A_TASK))), 0.0)


# A cell acts as one body where it is seen under less than this angle. The forces are
# then good to 4%. Under the fine angle, the divergence is good to 0.003.
ANGLE, FINE_ANGLE = 1.0, 0.3

# The opening test adds this to a cell's squared distance, since the kernel is flat
# near 0.
SOFTENING = 0.25

# In more dimensions than this, Barnes and Hut's rule would open most of the cells.
MOST_TREE_AXES = 3

# How many sampled bodies act on a group. Twice as many add under 0.01 to the AUC.
SAMPLES, FINE_SAMPLES = 160, 2000

# One task repels at most this many groups of points.
GROUPS_A_TASK = 256


def repulsion(
    n: int, p: int, tail: float, rng: np.random.Generator, fine: bool = False
) -> "TreeRepulsion":
    """The kind that suits p axes. A `fine` one is for measuring the divergence."""
    if p <= MOST_TREE_AXES:
        return TreeRepulsion(n, p, tail, FINE_ANGLE if fine else ANGLE)
    return SampledRepulsion(n, p, tail, FINE_SAMPLES if fine else SAMPLES, rng)


class TreeRepulsion:
    """−Σ w·q·(y − y′) / Z, where q = 1 / (tail + d²), w = q^tail and Z = Σ w.

    This is Barnes and Hut's approximation: a cell that is seen under less than `angle`
    acts as one body at its centre of mass. A group of up to 48 close points shares one
    list of such bodies, which is kept until the tree is rebuilt.
    """

    def __init__(self, n: int, p: int, tail: float, angle: float) -> None:
        self.p, self.tail = p, tail
        self.field, self.strength, self.normaliser = zero_field(n, p), 0.0, 0.0
        # On a line, all of a cell's width lies along the line of sight.
        self._angle = angle / 2 if p == 1 else angle
        self._order, self._spare, self._all_groups = np.empty((3, n), np.int32)
        self._all_nodes = np.empty((2 * n, 3), np.int32)
        self._sizes = np.empty(2 * n, np.float32)
        self._bodies = np.empty((3 * n, p + 1), np.float32)
        self._centres = self._bodies

    def update(self, step: Step) -> Iterator[Tasks]:
        def prepare() -> None:
            if step.rebuild:
                self._rebuild(step.places)
            self._follow(step.places)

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
        size = min(GROUPS_A_TASK, math.ceil(n_groups / 2))
        self._tasks = [
            functools.partial(self._repel, slice(first, first + size))
            for first in range(0, n_groups, size)
        ]

    def _repel(self, block: slice) -> None:
        groups = self._groups[block]
        if block.start not in self._lists:
            self._lists[block.start] = self._walk(groups)
        cells = self._bodies, self._order, self._nodes, groups
        out = self.field, self._normalisers[block]
        pushes.repel(*cells, *self._lists[block.start], self.tail, *out)

    def _walk(self, groups: Ints) -> tuple[Ints, Ints]:
        """The bodies that act on each group, and where each group's list starts."""
        cells = self._centres, self._nodes, self._sizes, groups
        box = np.empty(2 * self.p, np.float32)
        starts = np.empty(len(groups) + 1, np.intp)
        lists = np.empty(1000 * len(groups), np.int32)
        while not tree.list_bodies(*cells, self._angle, SOFTENING, box, lists, starts):
            lists = np.empty(2 * len(lists), np.int32)
        return lists[: starts[-1] + 1].copy(), starts


class SampledRepulsion(TreeRepulsion):
    """A cell acts from one of its points, drawn anew at each step, with all its mass.

    That estimate is unbiased however wide the cell is, so the work need not grow with
    the dimension. A cell is opened while its mass over its squared distance is large.
    Near points then act one by one, and all bodies carry a similar share of Z.
    """

    def __init__(
        self, n: int, p: int, tail: float, samples: int, rng: np.random.Generator
    ) -> None:
        super().__init__(n, p, tail, math.sqrt(n / samples))
        self._samples, self._rng = samples, rng
        self._centres = np.empty_like(self._bodies)

    def _rebuild(self, places: Floats) -> None:
        super()._rebuild(places)
        tree.weigh(places, self._order, self._nodes, self._centres)
        # The walk opens a cell by size² / distance², so give it masses as the sizes².
        self._sizes[: len(self._nodes)] = self._nodes[:, 1] - self._nodes[:, 0]
        # Adjust the angle until a few groups' lists have about the wanted length.
        tried = self._groups[:: 1 + len(self._groups) // 16].copy()
        for _ in range(3):
            length = self._walk(tried)[1][-1] / len(tried)
            self._angle *= math.sqrt(length / self._samples)

    def _follow(self, places: Floats) -> None:
        draws = self._rng.random(len(self._nodes), np.float32)
        tree.sample(places, self._order, self._nodes, draws, self._bodies)


# The layout cuts the rows into this many cells: more groups than one picture can show.
CELLS = 100

# Pairs of cells beyond this quantile all get the map's distance at this quantile.
# Otherwise a few outlying cells would chase the largest distance ever farther out.
LONGEST_QUANTILE = 0.92

# The layout's strength at layout=1. At twice this, clusters begin to touch.
STRENGTH = 1.3


class Layout:
    """The gradient of a nonmetric stress between the centroids of the rows' cells.

    The target δ for a pair of cells is its rank image (Guttman, 1968): the distance
    that has the same rank on the map as the pair has in the data. Only the order of
    the data's distances counts, so a far group cannot squeeze the others together.

    `centres` are the cells' means in the data, and `weights` the sums of the rows'
    links, with a mean of 1. A row is pushed in proportion to its weight, and less once
    it is far from its cell. An equal push would carry a loose row off the map.
    """

    def __init__(
        self, centres: Floats, cells: Ints, weights: Floats, p: int, layout: float
    ) -> None:
        n, self._cells = len(cells), cells.astype(np.int32)
        self._weights = np.maximum(weights, 1e-6, dtype=np.float32)
        self._totals = np.bincount(cells, self._weights).astype(np.float32)
        self._masses = np.bincount(cells).astype(np.float32) / n
        # Among few rows a cell is a single row, and the full force would overpower its
        # links. Adding CELLS weakens the force there, and hardly changes it elsewhere.
        self._unit = STRENGTH * layout / (n + CELLS)

        self._pairs = np.triu_indices(m := len(self._masses), 1)
        self._pair_masses = np.outer(self._masses, self._masses)[self._pairs]
        self._pair_masses /= self._pair_masses.sum()
        _, self._by_rank, quantiles = self._ranked(centres)
        self._quantiles = np.minimum(quantiles, LONGEST_QUANTILE)

        self.field, self.strength = zero_field(n, p), 0.0
        width = self.field.shape[1]
        self._centroids = np.empty((width, m), np.float32)
        self._targets = np.zeros((m, m), np.float32)
        self._scratch = np.empty((m, width), np.float32), np.empty(m, np.float32)

    def update(self, step: Step) -> Iterator[Tasks]:
        def push() -> None:
            rows = step.places, self._cells, self._weights
            centroids.add_up(*rows, self._centroids)
            self._centroids /= self._totals
            if step.rebuild:
                self._set_targets()
            cells = self._centroids, self._masses, self._targets
            centroids.stress_slopes(*rows, *cells, *self._scratch, self.field)

        self.strength = self._unit * step.exaggeration
        yield [push] if step.renew_far_forces else []

    def _set_targets(self) -> None:
        distances, _, quantiles = self._ranked(self._centroids.T)
        images = np.interp(self._quantiles, quantiles, distances)
        a, b = (ends[self._by_rank] for ends in self._pairs)
        self._targets[a, b] = self._targets[b, a] = images

    def _ranked(self, centres: Floats) -> tuple[Floats, Ints, Floats]:
        """The pairs' ascending distances, their order, and their quantiles by mass."""
        centres = np.ascontiguousarray(centres)
        distances = norms.between(centres, centres, pairwise.EUCLIDEAN)[self._pairs]
        order = np.argsort(distances)
        masses = self._pair_masses[order]
        return distances[order], order, np.cumsum(masses) - masses / 2


# At stiffness=1, a pin pulls as a link with this share of all the row's weight. The
# neighbours then win wherever they agree on another place.
PIN_SHARE = 0.25

# In float32, a spring that is stiffer than this is as good as rigid.
STIFFEST = 1e12


class Pinning:
    """The pull of the springs, each as a share of its row's links' `weights`.

    A spring has the form of a link to the pin, under a kernel as wide as its reach.
    `mobility` is the share of a step that each row may take, so that a stiff spring
    does not swing. It is 0 for a rigid one.
    """

    def __init__(self, springs: Springs, weights: Floats) -> None:
        self._rigid, pinned = springs.stiffness > STIFFEST, springs.pinned
        stiffness = PIN_SHARE * min(springs.stiffness, STIFFEST) / springs.reach**2
        pins = as_field(springs.pins)
        pins[~pinned] = np.nan
        self._springs = Springs(pins, stiffness, springs.reach)
        self._weights = weights.astype(np.float32)[:, None]
        yielding = 0 if self._rigid else 1 / (1 + 4 * stiffness * weights)
        self.mobility: Floats = np.where(pinned, yielding, 1)
        self.field, self.strength = zero_field(*springs.pins.shape), 0.0

    def update(self, step: Step) -> Iterator[Tasks]:
        def pull() -> None:
            slopes = self._springs.slopes(step.places)
            np.multiply(self._weights, slopes, out=self.field)

        self.strength = step.exaggeration / len(self.field)
        yield [] if self._rigid else [pull]
