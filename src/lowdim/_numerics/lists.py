"""Lists of indices, turned into the forms that fast loops want."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._numerics.norms import smallest
from lowdim._runtime.types import Floats, Ints


def as_matrix(columns: Ints, values: Floats, n_columns: int) -> csr_array:
    """Each row of `values` in its listed `columns`. It may share their memory."""
    n, k = values.shape
    starts = (k * np.arange(n + 1)).astype(np.int32 if n * k < 2**31 else np.int64)
    return csr_array((values.ravel(), columns.ravel(), starts), shape=(n, n_columns))


def order_by_label(labels: Ints) -> Ints:
    """A stable argsort of labels from 0 up. NumPy sorts narrow integers by radix."""
    narrow = labels.astype(np.min_scalar_type(labels.max(initial=0)))
    return np.argsort(narrow, stable=True)


def shortest_edges(
    rows: csr_array, k: int, own: Ints | None = None
) -> tuple[Floats, Ints]:
    """Each row's k shortest, ascending, less any to its `own` number.

    A list that is short ends with infinity, and that number or else its nearest.
    """
    counts = np.diff(rows.indptr)
    stored = np.arange(max(k, counts.max(initial=0))) < counts[:, None]
    lengths, heads = np.full(stored.shape, np.inf), np.zeros(stored.shape, np.int32)
    lengths[stored], heads[stored] = np.maximum(rows.data, 0), rows.indices
    if own is not None:
        lengths[heads == own[:, None]] = np.inf
    lengths, at = smallest(lengths, k)
    heads = np.take_along_axis(heads, at, axis=1)
    filler = heads[:, :1] if own is None else own[:, None]
    return lengths, np.where(np.isinf(lengths), filler, heads).astype(np.int32)
