"""Labels on the way out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lowdim._core.extras import import_extra
from lowdim._core.types import Data, Frame
from lowdim._data import frames
from lowdim._data.labels import RowLabels
from lowdim._data.matching import row_index
from lowdim._data.options import check_flag


def as_frame(values: Any, index: Any = None, columns: Any = None) -> Frame:
    """A copy as a pandas frame. `index` may be the row labels that a Table keeps."""
    return import_extra("pandas").DataFrame(
        values, _labels(index), _labels(columns), copy=True
    )


def framed_if(wanted: bool, values: Any, rows: Data, columns: Any) -> Any:
    """The `as_frame` option. The output gets the row labels of `rows`."""
    if not check_flag("as_frame", wanted):
        return values
    if frames.is_record(rows):
        index = None if (label := getattr(rows, "name", None)) is None else [label]
    else:
        index = row_index(frames.native_table(rows, "X"))
    return as_frame(np.asarray(values), index, columns)


def _labels(labels: Any) -> Any:
    if isinstance(labels, RowLabels):
        return labels.to_pandas()
    return list(labels) if isinstance(labels, Sequence) else labels
