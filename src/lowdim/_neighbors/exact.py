"""The true nearest reference rows of a space."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from lowdim._kernels.distances import pairwise
from lowdim._numerics.norms import smallest
from lowdim._runtime.threads import spans
from lowdim._runtime.types import Floats, Ints
from lowdim._spaces.space import Space
from lowdim._spaces.vector_space import NormSpace

# The orders in which SciPy's k-d tree can search, and where it beats the kernel.
TREE_ORDERS = {
    pairwise.EUCLIDEAN: 2,
    pairwise.SQUARES: 2,
    pairwise.MANHATTAN: 1,
    pairwise.CHEBYSHEV: np.inf,
}
TREE_MAX_COLUMNS = 5
TREE_MIN_ROWS = 1500

# Over more columns, float32's rounding would leave nearly every row in doubt.
SCREEN_MAX_COLUMNS = 10_000


def exact_search(space: Space) -> "ExactSearch":
    """Keep it for as long as rows come, since it may build an index."""
    return ExactSearch(space) if space.normed is None else NormSearch(space)


def suits_tree(space: Space) -> bool:
    return (
        (normed := space.normed) is not None
        and normed.norm.norm in TREE_ORDERS
        and len(normed.centre) <= TREE_MAX_COLUMNS
        and len(space) >= TREE_MIN_ROWS
    )


class ExactSearch:
    """Measures every pair. Distances are float64 multiples of the space's unit."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        """Each row's k nearest: their distances, ascending, and their numbers."""
        return smallest(self.space.distances(rows, np.float64), k)

    def own_blocks(self) -> Sequence[Ints]:
        """All the reference rows, in the groups that suit `from_own`."""
        return self.space.own_blocks()

    def from_own(self, indices: Ints, k: int) -> tuple[Floats, Ints]:
        """As `nearest`, from some of the reference rows."""
        if self.space.has_formula:
            return self.nearest(self.space.own_rows(indices), k)
        return smallest(self.space.own_distances(indices, np.float64), k)


class NormSearch(ExactSearch):
    """Rules out most pairs first, by a k-d tree or in float32."""

    space: NormSpace

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        space = self.space
        exact = space.coordinates(rows, np.float64)
        if self._tree is not None:
            order = TREE_ORDERS[space.norm.norm]
            found = self._tree.query(exact, k, p=order)[1].reshape(len(rows), k)
            # The tree gives m for a row too far away to measure.
            raw, indices = self._ranked(exact, np.minimum(found, len(space) - 1))
        elif self._suits_screening(k):
            raw, indices = self._by_screening(rows, exact, k)
        else:
            raw, indices = smallest(space.raw_distances(exact), k)
        space.norm.finish(raw, space.scale)
        return raw, indices

    def _suits_screening(self, k: int) -> bool:
        (m, d), norm = self.space.shape, self.space.norm.norm
        return m > 20 * k and d <= SCREEN_MAX_COLUMNS and norm != pairwise.ROOTS

    def _by_screening(self, rows: Floats, exact: Floats, k: int) -> tuple[Floats, Ints]:
        """Shortlist in float32, rank in float64, and redo the rows left in doubt."""
        space = self.space
        coarse = space.coordinates(rows, np.float32)
        screened, shortlist = smallest(space.raw_distances(coarse), k + 3)
        raw, indices = self._ranked(exact, shortlist)
        raw, indices = raw[:, :k].copy(), indices[:, :k].copy()

        kth, cutoff = raw[:, -1], screened[:, -1].astype(np.float64)
        if space.norm.norm == pairwise.SQUARES:
            kth, cutoff = np.sqrt(kth), np.sqrt(cutoff)
        # Rounding errs in proportion to the coordinates, and summing to the distance.
        size = np.linalg.norm(coarse, TREE_ORDERS[space.norm.norm], axis=1) + 1e-9
        slack = np.finfo(np.float32).eps * (4 * size + (4 + coarse.shape[1]) * kth)
        if (doubtful := ~(kth + slack < cutoff) | np.isinf(cutoff)).any():
            raw[doubtful], indices[doubtful] = smallest(
                space.raw_distances(exact[doubtful]), k
            )
        return raw, indices

    def _ranked(self, exact: Floats, candidates: Ints) -> tuple[Floats, Ints]:
        candidates = np.sort(candidates, axis=1).astype(np.intp, copy=False)
        raw: Floats = np.empty(candidates.shape)
        own = self.space.own_coordinates(np.float64)
        pairwise.fill_chosen(exact, own, self.space.norm.norm, candidates, raw)
        raw, order = smallest(raw, raw.shape[1])
        return raw, np.take_along_axis(candidates, order, axis=1)

    @functools.cached_property
    def _tree(self) -> Any:
        if not suits_tree(self.space):
            return None
        from scipy.spatial import KDTree

        return KDTree(self.space.own_coordinates(np.float64), balanced_tree=False)

    def own_blocks(self) -> Sequence[Ints]:
        if self._tree is None:
            return super().own_blocks()
        # Rows in the tree's own order walk the same nodes, which stay in cache.
        return [self._tree.indices[rows] for rows in spans(len(self.space), 1000)]
