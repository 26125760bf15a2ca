"""The repulsion between all points, from the cells of a k-d tree.

A small group of points shares one walk of the tree, so each far cell acts on all of
them at once in vector lanes. The points move slowly, so a walk serves several steps.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np

from lowdim._core.threads import spans
from lowdim._core.types import Floats, Ints
from lowdim._kernels.embedding import pushes, tree
from lowdim._methods.sne.force import Step, Tasks, zero_field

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
