"""Lists of indices, turned into the forms that fast loops want."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.types import Floats, Ints


def as_matrix(columns: Ints, values: Floats, n_columns: int) -> csr_array:
    """Each row of `values` in its listed `columns`. It may share their memory."""
    n, k = values.shape
    starts = (k * np.arange(n + 1)).astype(np.int32 if n * k < 2**31 else np.int64)
    return csr_array((values.ravel(), columns.ravel(), starts), shape=(n, n_columns))


def order_by_label(labels: Ints) -> Ints:
    """A stable argsort of labels from 0 up. NumPy sorts narrow integers by radix."""
    narrow = labels.astype(np.min_scalar_type(labels.max(initial=0)))
    return np.argsort(narrow, stable=True)
