"""When distances tie, and how to choose among rows that are equally near.

Each row has a key, which is a hash of its contents, and a tie goes by a hash of the two
rows' keys. So it favours no row, and shuffling the rows does not change it.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import Keys, row_keys
from lowdim._data.spaces.precomputed import MatrixSpace
from lowdim._data.spaces.space import Space
from lowdim._kernels.distances import pairwise

# Distances within this share of each other are tied, so that rounding decides nothing:
# those that were measured in float64, and those that may have been in float32. Only the
# order within a list is finer (ranking.pxd), since it must keep true distances sorted.
TIED_IN_DOUBLE = 1e-9
TIED_IN_SINGLE = 2e-6

# With these as the reference rows' keys, ties go to the lower number.
NO_KEYS: Keys = np.empty(0, np.uint64)


def tie_keys(space: Space) -> Keys:
    """The keys that break ties among the space's rows."""
    return space.keys if space.hashed else NO_KEYS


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


def nearest_of(
    space: Space, distances: Floats, k: int, keys: Keys, numbers: Ints | None = None
) -> tuple[Floats, Ints]:
    """As `nearest`, where the reference rows are those of a space."""
    return nearest(distances, k, keys, tie_keys(space), numbers)


def nearest_known(space: Space, rows: Any, k: int) -> tuple[Floats, Ints]:
    """New rows' k nearest, where some distances may be missing or not listed.

    A list that is short ends with infinity.
    """
    if isinstance(space, MatrixSpace) and issparse(rows):
        edges = rows[:, space.columns]
        lengths, heads = shortest_edges(edges, k, row_keys(rows), tie_keys(space))
        return lengths / space.unit, heads
    distances = space.distances(rows, np.float64)
    known = np.where(distances < 0, np.inf, distances)
    return nearest_of(space, known, k, row_keys(rows))


def shortest_edges(
    rows: csr_array, k: int, keys: Keys, reference_keys: Keys, own: Ints | None = None
) -> tuple[Floats, Ints]:
    """As `nearest`, among the stored entries, less any in a row's `own` column.

    A short list is padded with infinity, and with that column or else its nearest.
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
