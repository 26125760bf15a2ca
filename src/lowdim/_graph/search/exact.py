"""The true nearest reference rows of a space."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lowdim._core.threads import spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import Keys, row_keys
from lowdim._data.spaces.space import LEAST_BLOCK, Space
from lowdim._data.spaces.sparse_space import SparseSpace
from lowdim._data.spaces.vector_space import NormSpace
from lowdim._graph.search.postings import Postings
from lowdim._graph.ties import TIED_IN_DOUBLE, nearest_of
from lowdim._kernels.distances import pairwise

# The orders in which SciPy's k-d tree can search.
TREE_ORDERS = {
    pairwise.EUCLIDEAN: 2,
    pairwise.SQUARES: 2,
    pairwise.MANHATTAN: 1,
    pairwise.CHEBYSHEV: np.inf,
}
# Within these limits the tree beats measuring all pairs.
TREE_MAX_COLUMNS = 5
TREE_MIN_ROWS = 1500
# The tree lists up to this many rows that tie with the k-th. A grid has fewer.
TREE_MOST_TIES = 512

# Over more columns, float32's rounding would leave nearly every row in doubt.
SCREEN_MAX_COLUMNS = 10_000
# With fewer rows than this for each neighbour, ranking costs what screening saves.
SCREEN_MIN_ROWS = 20
# Spare places in a shortlist, so that its last is seldom within rounding of the k-th.
SCREEN_SPARE = 3

# Among fewer rows, the postings save less time than they take to build.
POSTINGS_MIN_ROWS = 2000
# Sparse rows often tie, so their shortlists are tried at these multiples of k + 1.
POSTINGS_SURPLUSES = (1.25, 8)


def exact_search(space: Space) -> "ExactSearch":
    """Keep it for as long as rows come, since it may build an index."""
    if space.normed is not None:
        return NormSearch(space)
    return SparseSearch(space) if suits_postings(space) else ExactSearch(space)


def suits_postings(space: Space) -> bool:
    """Whether the rows are sparse, many, and Euclidean in their chart."""
    if not isinstance(space, SparseSpace) or len(space) < POSTINGS_MIN_ROWS:
        return False
    return space.is_euclidean and space.own_chart().nnz > 0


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
        distances = self.space.distances(rows, np.float64)
        return nearest_of(self.space, distances, k, row_keys(rows))

    def own_blocks(self) -> Sequence[Ints]:
        """All the reference rows, in the groups that suit `from_own`."""
        return self.space.own_blocks()

    def from_own(self, indices: Ints, k: int) -> tuple[Floats, Ints]:
        """As `nearest`, from some of the reference rows."""
        if self.space.has_formula:
            return self.nearest(self.space.own_rows(indices), k)
        distances = self.space.own_distances(indices, np.float64)
        return nearest_of(self.space, distances, k, self.space.keys[indices])


class SparseSearch(ExactSearch):
    """Shortlists in float32, ranks in float64, and redoes the rows left in doubt."""

    space: SparseSpace

    def nearest(self, rows: Any, k: int, attempt: int = 0) -> tuple[Floats, Ints]:
        space, index = self.space, self.space.inverted
        if attempt == len(POSTINGS_SURPLUSES) or len(space) < SCREEN_MIN_ROWS * k:
            return super().nearest(rows, k)
        lifted = space.chart(rows)
        length = math.ceil(POSTINGS_SURPLUSES[attempt] * (k + 1))
        last, listed = self._postings.shortlists(lifted, length)
        is_full, listed = listed[:, -1] >= 0, np.maximum(listed, 0)
        raw = space.squares_to_chosen(lifted, listed)
        raw, indices = nearest_of(space, raw, k, row_keys(rows), listed)

        # A score errs by a rounding for each term, in proportion to (|a| + |b|)². A row
        # b within the k-th distance r has |b| ≤ |a| + r.
        own, kth = index.totals(lifted), raw[:, -1]
        sizes = np.square(2 * np.sqrt(own) + np.sqrt(kth)) + 1e-30
        slack = np.finfo(np.float32).eps * (np.diff(lifted.indptr) + 4) * sizes
        doubtful = np.flatnonzero(~(is_full & (kth + slack < own + last)))
        distances = space.formula.of_sparse(index, lifted, raw)
        if len(doubtful):
            again = self.nearest(rows[doubtful], k, attempt + 1)
            distances[doubtful], indices[doubtful] = again
        return distances, indices

    def own_blocks(self) -> Sequence[Ints]:
        blocks = spans(len(self.space), np.inf, 2 * LEAST_BLOCK)
        return [np.arange(rows.start, rows.stop) for rows in blocks]

    @functools.cached_property
    def _postings(self) -> Postings:
        return Postings(self.space.inverted)


class NormSearch(ExactSearch):
    """Rules out most pairs first, by a k-d tree or in float32."""

    space: NormSpace

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        space = self.space
        exact, keys = space.coordinates(rows, np.float64), row_keys(rows)
        if self._tree is not None:
            raw, indices = self._by_tree(exact, keys, k, k + space.hashed)
        elif self._suits_screening(k):
            raw, indices = self._by_screening(rows, exact, keys, k)
        else:
            raw, indices = nearest_of(space, space.raw_distances(exact), k, keys)
        space.norm.finish(raw, space.scale)
        return raw, indices

    def _by_tree(
        self, exact: Floats, keys: Keys, k: int, count: int
    ) -> tuple[Floats, Ints]:
        """The best k of `count`, or of more if the last of those is tied with them."""
        m, order = len(self.space), TREE_ORDERS[self.space.norm.norm]
        found = self._tree.query(exact, min(count, m), p=order)
        lengths, candidates = (part.reshape(len(exact), -1) for part in found)
        # The tree gives m for a row too far away to measure.
        raw, indices = self._ranked(exact, keys, np.minimum(candidates, m - 1), k)
        if k < count < min(m, k + TREE_MOST_TIES):
            tied = np.flatnonzero(
                lengths[:, -1] <= lengths[:, k - 1] * (1 + TIED_IN_DOUBLE)
            )
            for some in (tied[block] for block in spans(len(tied), 100 * count)):
                found = self._by_tree(exact[some], keys[some], k, 2 * count)
                raw[some], indices[some] = found
        return raw, indices

    def _suits_screening(self, k: int) -> bool:
        (m, d), norm = self.space.shape, self.space.norm.norm
        pays = m > SCREEN_MIN_ROWS * k and d <= SCREEN_MAX_COLUMNS
        return pays and norm in TREE_ORDERS

    def _by_screening(
        self, rows: Floats, exact: Floats, keys: Keys, k: int
    ) -> tuple[Floats, Ints]:
        """Shortlist in float32, rank in float64, and redo the rows left in doubt."""
        space = self.space
        coarse = space.coordinates(rows, np.float32)
        screened, shortlist = nearest_of(
            space, space.raw_distances(coarse), k + SCREEN_SPARE, keys
        )
        raw, indices = self._ranked(exact, keys, shortlist, k)

        kth, cutoff = raw[:, -1], screened[:, -1].astype(np.float64)
        if space.norm.norm == pairwise.SQUARES:
            kth, cutoff = np.sqrt(kth), np.sqrt(cutoff)
        # Rounding errs in proportion to the coordinates, and summing to the distance.
        size = np.linalg.norm(coarse, TREE_ORDERS[space.norm.norm], axis=1) + 1e-9
        slack = np.finfo(np.float32).eps * (4 * size + (4 + coarse.shape[1]) * kth)
        if (doubtful := ~(kth + slack < cutoff) | np.isinf(cutoff)).any():
            raw[doubtful], indices[doubtful] = nearest_of(
                space, space.raw_distances(exact[doubtful]), k, keys[doubtful]
            )
        return raw, indices

    def _ranked(
        self, exact: Floats, keys: Keys, candidates: Ints, k: int
    ) -> tuple[Floats, Ints]:
        raw: Floats = np.empty(candidates.shape)
        own, chosen = self.space.own_coordinates(np.float64), candidates.astype(np.intp)
        pairwise.fill_chosen(exact, own, self.space.norm.norm, chosen, raw)
        return nearest_of(self.space, raw, k, keys, candidates)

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
