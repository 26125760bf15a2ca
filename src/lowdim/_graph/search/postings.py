"""Shortlists of sparse rows by their Euclidean distances, through an inverted index."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.alignment import aligned_zeros
from lowdim._core.types import Floats, Ints
from lowdim._graph.search.shortlists import empty_lists
from lowdim._kernels.search import postings

# A column that this share of the rows have is quicker as a dense one.
COMMON = 1 / 16


class Postings:
    """Over reference rows that store some entry, and have these squared lengths."""

    def __init__(self, reference: csr_array, squares: Floats) -> None:
        m, tile = len(squares), postings.TILE_ROWS
        self._used, counts = np.unique(reference.indices, return_counts=True)
        # The kernel numbers the columns from the commonest down.
        self._numbers = np.argsort(np.argsort(-counts, stable=True)).astype(np.int32)
        by_column = self._renumbered(reference).tocsc()
        self._postings = _arrays(by_column)
        n_tiles, n_common = -(-m // tile), max(1, int(np.sum(counts >= COMMON * m)))
        common = by_column[:, :n_common].tocoo()
        self._dense = aligned_zeros((n_tiles, n_common, tile), np.float32)
        self._dense[common.row // tile, common.col, common.row % tile] = common.data
        self._halves = aligned_zeros((n_tiles, tile), np.float32)
        self._halves.flat[:m], self._halves.flat[m:] = squares / 2, np.inf

    def shortlists(self, rows: csr_array, length: int) -> tuple[Floats, Ints]:
        """The last |b|² − 2a·b in each row a's list, and the rows b that it lists.

        A list that is not full ends with −1.
        """
        scores, numbers = empty_lists(rows.shape[0], length, np.float32)
        if (known := self._renumbered(rows)).nnz:
            index = *self._postings, self._dense, self._halves
            cursors = np.empty(known.nnz, np.intp)
            arguments = *_arrays(known), *index, cursors, length, scores, numbers
            postings.scan(*arguments)
        return 2 * scores[:, length - 1].astype(float), numbers[:, :length]

    def _renumbered(self, rows: csr_array) -> csr_array:
        """In float32, with 0 in place of an entry whose column no reference row has."""
        at = np.searchsorted(self._used[:-1], rows.indices)
        values = np.where(self._used[at] == rows.indices, rows.data, 0)
        shape = rows.shape[0], len(self._used)
        with np.errstate(over="ignore"):
            entries = values.astype(np.float32), self._numbers[at], rows.indptr
        return csr_array(entries, shape).sorted_indices()


def _arrays(matrix: csr_array) -> tuple[Floats, Ints, Ints]:
    return matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.intp)
