"""The repulsion between all points, by Barnes and Hut's tree.

A small group of points shares one walk of the tree, so each far cell acts on all of
them at once in vector lanes. The points move slowly, so a walk serves several steps.
"""

import functools

import numpy as np

from lowdim._kernels.embedding import forces, tree
from lowdim._runtime.threads import spans
from lowdim._runtime.types import Floats, Ints

# Added to a cell's squared distance. The kernel is nearly flat at that scale.
SOFTENING = 0.25

# In more dimensions than this, a tree spares few pairs, and its lists are too long
# to keep.
MOST_KEPT_DIMENSIONS = 3

# The lists' usual length in a plane, and how it grows with each dimension.
BODIES_A_LIST, GROWTH = 300, 3


class Repulsion:
    """Sets `pushes` to Σ w·q·(y − y′), and `normaliser` to Z = Σ w.

    It reads `places`, which the caller moves. For each step, call `prepare`, and then
    all of `tasks`.
    """

    def __init__(self, places: Floats, p: int, heavy: bool) -> None:
        n = len(places)
        self.places, self.p, self.heavy = places, p, heavy
        self.pushes = np.zeros_like(places)
        self._order, self._spare, self._all_groups = np.empty((3, n), np.int32)
        self._all_nodes = np.empty((2 * n, 3), np.int32)
        self._sizes = np.empty(2 * n, np.float32)
        self._bodies = np.empty((3 * n, p + 1), np.float32)
        self._length = min(n, BODIES_A_LIST * GROWTH ** min(max(p - 2, 0), 20))

    @property
    def cost(self) -> float:
        return len(self.places) * self._length * (self.p + 1) / 12

    @property
    def normaliser(self) -> float:
        return max(float(self._normalisers.sum()), 1e-30)

    def prepare(self, angle: float | None) -> None:
        """Follow the places, and given an angle build a new tree first.

        A cell will act as one body where it is seen under less than that angle.
        """
        if angle is not None:
            self._rebuild(angle)
        tree.weigh(self.places, self._order, self._nodes, self._bodies)

    def _rebuild(self, angle: float) -> None:
        n_nodes, n_groups = tree.build(
            self.places,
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
        # On a line, all of a cell's width lies along the line of sight.
        self._angle = angle / 2 if self.p == 1 else angle
        self._normalisers = np.zeros(n_groups)
        self._lists: dict[int, tuple[Ints, Ints]] = {}
        blocks = spans(n_groups, 4 * self.cost / n_groups)
        self.tasks = [functools.partial(self._repel, block) for block in blocks]

    def _repel(self, block: slice) -> None:
        groups = self._groups[block]
        lists = self._lists.get(block.start) or self._walk(groups)
        if self.p <= MOST_KEPT_DIMENSIONS:
            self._lists[block.start] = lists
        cells = self._bodies, self._order, self._nodes, groups
        forces.repel(*cells, *lists, self.heavy, self.pushes, self._normalisers[block])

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
