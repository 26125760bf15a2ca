"""Labels on the way out."""

from collections.abc import Sequence
from typing import Any

from lowdim._runtime.extras import import_extra
from lowdim._runtime.types import Frame


def as_frame(values: Any, index: Any = None, columns: Any = None) -> Frame:
    """A copy as a pandas frame. `index` may be the row labels that a Table keeps."""
    return import_extra("pandas").DataFrame(
        values, _labels(index), _labels(columns), copy=True
    )


def _labels(labels: Any) -> Any:
    if hasattr(labels, "levels") and hasattr(labels, "to_pandas"):
        return labels.to_pandas()
    return list(labels) if isinstance(labels, Sequence) else labels
