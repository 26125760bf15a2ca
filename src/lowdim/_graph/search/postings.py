"""Shortlists of sparse rows by their Euclidean distances, through an inverted index."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.alignment import aligned_zeros
from lowdim._core.numerics.lists import order_by_label
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.inverted_index import InvertedIndex
from lowdim._data.sparse import by_entry
from lowdim._graph.search.shortlists import empty_lists
from lowdim._kernels.search import postings

# A column that this share of the rows have is quicker as a dense one.
COMMON = 1 / 16
# A tile's dense columns must stay in the cache, so it has at most this many entries.
TILE_ENTRIES = 2**17


class Postings:
    """The reference rows of an index, in float32 and in the kernel's tiles."""

    def __init__(self, index: InvertedIndex) -> None:
        self._index, by_column = index, index.by_column()
        (m, d), counts = by_column.shape, np.diff(by_column.indptr)
        common = np.union1d(np.flatnonzero(counts >= COMMON * m), counts.argmax())
        # The kernel numbers the common columns first, and then all of them again.
        self._numbers = np.arange(len(common), len(common) + d, dtype=np.int32)
        self._numbers[common] = np.arange(len(common))
        self._postings = (
            by_column.data.astype(np.float32),
            by_column.indices.astype(np.int32, copy=False),
            np.pad(by_column.indptr.astype(np.intp), (len(common), 0)),
        )
        step, longest = postings.STEP_ROWS, postings.MOST_TILE_ROWS
        tile = min(step * (1 + TILE_ENTRIES // (step * len(common))), longest)
        n_tiles, entries = -(-m // tile), by_column[:, common].tocoo()
        self._dense = aligned_zeros((n_tiles, len(common), tile), np.float32)
        self._dense[entries.row // tile, entries.col, entries.row % tile] = entries.data
        self._halves = aligned_zeros((n_tiles, tile), np.float32)
        self._halves.flat[:m], self._halves.flat[m:] = index.own_totals / 2, np.inf

    def shortlists(self, rows: csr_array, length: int) -> tuple[Floats, Ints]:
        """The last |b|² − 2a·b in each row a's list, and the rows b that it lists.

        A list that is not full ends with −1.
        """
        scores, numbers = empty_lists(rows.shape[0], length, np.float32)
        if rows.nnz:
            index = *self._postings, self._dense, self._halves
            cursors = np.empty(rows.nnz, np.intp)
            arguments = *self._entries(rows), *index, cursors, length, scores, numbers
            postings.scan(*arguments)
        return 2 * scores[:, length - 1].astype(float), numbers[:, :length]

    def _entries(self, rows: csr_array) -> tuple[Floats, Ints, Ints]:
        """The CSR arrays in the kernel's numbers, with a row's common columns first."""
        columns = self._numbers[self._index.listed_as(rows.indices)]
        is_rare = columns >= self._dense.shape[1]
        order = order_by_label(2 * by_entry(rows, np.arange(rows.shape[0])) + is_rare)
        with np.errstate(over="ignore"):
            values = rows.data[order].astype(np.float32)
        return values, columns[order], rows.indptr.astype(np.intp)
