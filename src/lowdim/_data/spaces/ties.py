"""Choosing among rows that are equally near.

Each row has a key, which is a hash of its contents. A tie goes by a hash of the two
rows' keys. So it favours no row, and shuffling the rows does not change it.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from lowdim._core.types import Floats, Ints
from lowdim._kernels.distances import pairwise

Keys: TypeAlias = NDArray[np.uint64]

# With these as the reference rows' keys, ties go to the lower number.
NO_KEYS: Keys = np.empty(0, np.uint64)


def row_keys(rows: Any) -> Keys:
    """The same for equal rows, whether dense or sparse, and in either precision."""
    if not issparse(rows):
        keys = np.empty(len(rows), np.uint64)
        pairwise.hash_rows(_as_floats(rows), keys)
        return keys
    terms = np.zeros(rows.nnz + 1, np.uint64)
    pairwise.hash_cells(_as_floats(rows.data), rows.indices.astype(np.intp), terms[1:])
    return np.diff(np.cumsum(terms, out=terms)[rows.indptr])


def number_keys(numbers: Ints) -> Keys:
    """For rows that have no contents to tell them apart by."""
    return row_keys(numbers[:, None] + 1.0)


def _as_floats(values: Any) -> Floats:
    return np.ascontiguousarray(values, np.result_type(values, np.float32))


def nearest(
    distances: Floats,
    k: int,
    keys: Keys,
    reference_keys: Keys,
    numbers: Ints | None = None,
) -> tuple[Floats, Ints]:
    """Each row's k least distances, ascending, and the numbers of their reference rows.

    Those are the columns of `distances`, unless `numbers` gives one for each entry.
    """
    values = np.empty((len(distances), k), distances.dtype)
    indices = np.empty(values.shape, np.intp)
    if numbers is not None:
        numbers = np.ascontiguousarray(numbers, np.int32)
    pairwise.nearest(distances, numbers, keys, reference_keys, values, indices)
    return values, indices


def shortest_edges(
    rows: csr_array, k: int, keys: Keys, reference_keys: Keys, own: Ints | None = None
) -> tuple[Floats, Ints]:
    """As `nearest`, among the stored entries, less any in a row's `own` column.

    A list that is short ends with infinity, and that column or else its nearest.
    """
    counts = np.diff(rows.indptr)
    stored = np.arange(max(k, counts.max(initial=0))) < counts[:, None]
    lengths, heads = np.full(stored.shape, np.inf), np.zeros(stored.shape, np.int32)
    lengths[stored], heads[stored] = np.maximum(rows.data, 0), rows.indices
    if own is not None:
        lengths[heads == own[:, None]] = np.inf
    lengths, found = nearest(lengths, k, keys, reference_keys, heads)
    filler = found[:, :1] if own is None else own[:, None]
    return lengths, np.where(np.isinf(lengths), filler, found).astype(np.int32)
