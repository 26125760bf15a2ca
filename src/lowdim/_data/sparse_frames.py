"""pandas frames of sparse columns, a type that no other library has."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array

from lowdim._data.frames import precision_of


def cells_filled_with_nan(frame: Any) -> int:
    """How many of the cells that sparse columns leave out stand for NaN, and not 0."""
    return sum(
        len(array) - array.npoints
        for array in (column.array for _, column in frame.items())
        if np.isnan(getattr(array, "fill_value", 0))
    )


def sparse_values(frame: Any) -> csc_array:
    """The numbers in a pandas frame, with at most one column dense at a time."""
    dtype = precision_of(frame)
    values, rows = [], []
    for _, column in frame.items():
        if getattr(column.array, "fill_value", None) == 0:
            rows.append(column.array.sp_index.indices)
            values.append(column.array.sp_values)
        else:
            dense = column.to_numpy(dtype, na_value=np.nan)
            rows.append(np.flatnonzero(dense))
            values.append(dense[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    stored = np.concatenate(values, dtype=dtype), np.concatenate(rows), starts
    return csc_array(stored, shape=frame.shape)
