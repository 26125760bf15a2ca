"""Hashing rows by their contents, and finding the rows that are equal."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Floats, Ints
from lowdim._data.sparse import stored
from lowdim._kernels.distances import pairwise

Keys: TypeAlias = NDArray[np.uint64]

# A sample of this many rows shows the usual distances, to within a few percent.
SAMPLE_ROWS = 64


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


def sample_by_key(keys: Keys) -> Ints:
    """A small random sample that does not depend on the rows' order."""
    lowest = np.argpartition(keys, min(SAMPLE_ROWS, len(keys)) - 1)[:SAMPLE_ROWS]
    return lowest[np.argsort(keys[lowest])]


def first_equal(rows: Any, keys: Keys | None = None) -> Ints:
    """For each row, dense or sparse, the first that equals it. NaN equals NaN."""
    first = np.arange(rows.shape[0])
    keys = row_keys(rows) if keys is None else keys
    unsettled = first.copy() if has_repeats(keys) else first[:0]
    while len(unsettled):  # Only a collision of two hashes needs a second round.
        leaders = unsettled[first_of_each(keys[unsettled])]
        others, leaders = unsettled[leaders != unsettled], leaders[leaders != unsettled]
        equal = _are_equal(rows, others, leaders)
        first[others[equal]], unsettled = leaders[equal], others[~equal]
    return first


def first_of_each(labels: Any) -> Ints:
    """For each label, the position at which it first occurs."""
    _, first, groups = np.unique(labels, return_index=True, return_inverse=True)
    return first[groups]


def has_repeats(keys: Keys) -> bool:
    ordered = np.sort(keys)
    return bool((ordered[1:] == ordered[:-1]).any())


def _as_floats(values: Any) -> Floats:
    return np.ascontiguousarray(values, np.result_type(values, np.float32))


def _are_equal(rows: Any, some: Ints, others: Ints) -> Bools:
    def compare(block: slice) -> Bools:
        a, b = rows[some[block]], rows[others[block]]
        if issparse(a):
            return np.diff((a != b).indptr) == 0
        return ((a == b) | (np.isnan(a) & np.isnan(b))).all(axis=1)

    blocks = spans(len(some), 20 * stored(rows).size / rows.shape[0] + 20)
    return np.concatenate([np.empty(0, bool), *each(compare, blocks)])
