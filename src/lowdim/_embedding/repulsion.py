"""The repulsion between all points, by Barnes and Hut's tree.

A small group of points shares one walk of the tree, so each far cell acts on all of
them at once in vector lanes. The points move slowly, so a walk serves several steps.
"""

import functools
from collections.abc import Iterator

import numpy as np

from lowdim._embedding.force import Step, Tasks
from lowdim._kernels.embedding import forces, tree
from lowdim._runtime.threads import spans
from lowdim._runtime.types import Floats, Ints

# A cell acts as one body where it is seen under less than this angle. The forces are
# then good to 3%, and under the finer one the divergence is good to 0.003.
ANGLE, FINE_ANGLE = 0.7, 0.25

# In this many steps, few points leave their cells.
STEPS_A_TREE = 8

# Added to a cell's squared distance. The kernel is nearly flat at that scale.
SOFTENING = 0.25

# In more dimensions than this, a tree spares few pairs, and its lists are too long
# to keep.
MOST_KEPT_DIMENSIONS = 3

# The lists' usual length in a plane, and how it grows with each dimension.
BODIES_A_LIST, GROWTH = 300, 3


class Repulsion:
    """−Σ w·q·(y − y′) / Z, where q = 1 / (tail + d²), w = q^tail and Z = Σ w."""

    def __init__(self, n: int, p: int, tail: float, angle: float = ANGLE) -> None:
        self.p, self.tail = p, tail
        self.field: Floats = np.zeros((n, p + p % 2), np.float32)
        self.strength, self.normaliser = 0.0, 0.0
        # On a line, all of a cell's width lies along the line of sight.
        self._angle = angle / 2 if p == 1 else angle
        self._order, self._spare, self._all_groups = np.empty((3, n), np.int32)
        self._all_nodes = np.empty((2 * n, 3), np.int32)
        self._sizes = np.empty(2 * n, np.float32)
        self._bodies = np.empty((3 * n, p + 1), np.float32)
        self._length = min(n, BODIES_A_LIST * GROWTH ** min(max(p - 2, 0), 20))
        self.cost = n * self._length * (p + 1) / 12

    def update(self, step: Step) -> Iterator[Tasks]:
        yield [functools.partial(self._follow, step)]
        yield self._tasks
        self.normaliser = max(float(self._normalisers.sum()), 1e-30)
        self.strength = -1 / self.normaliser

    def _follow(self, step: Step) -> None:
        if step.number % STEPS_A_TREE == 0:
            self._rebuild(step.places)
        tree.weigh(step.places, self._order, self._nodes, self._bodies)

    def _rebuild(self, places: Floats) -> None:
        n_nodes, n_groups = tree.build(
            places,
            self.p,
            self._order,
            self._spare,
            self._all_nodes,
            self._sizes,
            self._all_groups,
        )
        self._nodes, self._groups = (
            self._all_nodes[:n_nodes],
            self._all_groups[:n_groups],
        )
        self._normalisers = np.zeros(n_groups)
        self._lists: dict[int, tuple[Ints, Ints]] = {}
        blocks = spans(n_groups, 4 * self.cost / n_groups)
        self._tasks = [functools.partial(self._repel, block) for block in blocks]

    def _repel(self, block: slice) -> None:
        groups = self._groups[block]
        lists = self._lists.get(block.start) or self._walk(groups)
        if self.p <= MOST_KEPT_DIMENSIONS:
            self._lists[block.start] = lists
        cells = self._bodies, self._order, self._nodes, groups
        forces.repel(*cells, *lists, self.tail, self.field, self._normalisers[block])

    def _walk(self, groups: Ints) -> tuple[Ints, Ints]:
        cells = self._bodies, self._nodes, self._sizes, groups
        box, starts = (
            np.empty(2 * self.p, np.float32),
            np.empty(len(groups) + 1, np.intp),
        )
        lists = np.empty(len(groups) * self._length, np.int32)
        while not tree.list_bodies(*cells, self._angle, SOFTENING, box, lists, starts):
            lists = np.empty(2 * len(lists), np.int32)
        return lists, starts
