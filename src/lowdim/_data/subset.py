"""Some rows of what a caller passed, in the same form."""

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.types import Data, Ints
from lowdim._data import frames


def take_rows(X: Data, rows: Ints) -> Data:
    """A frame keeps its columns' names and types, which a metric may need."""
    if frames.is_frame(X):
        import narwhals as nw

        return nw.from_native(X, eager_only=True)[rows.tolist()].to_native()
    if issparse(X):
        return csr_array(X)[rows]
    return (np.array(X, object) if isinstance(X, list | tuple) else X)[rows]
