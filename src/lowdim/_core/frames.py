"""pandas and polars frames, recognised without importing either."""

import contextlib
import sys
from typing import Annotated, Any

import numpy as np

from lowdim._core.extras import import_extra
from lowdim._core.records import Record, record
from lowdim._core.types import Floats

SINGLE = {"float32", "float[pyarrow]"}


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether `value` is a `module.name`. It cannot be, if that was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_frame(X: object) -> bool:
    return is_instance(X, "pandas", "DataFrame") or is_instance(
        X, "polars", "DataFrame"
    )


@record("index_level")
class IndexLevel(Record):
    values: Annotated[np.ndarray, "n"]
    dtype: str
    name: str | None


@record("row_labels")
class RowLabels(Record):
    """A pandas index, in a form that can be saved and opened without pandas."""

    levels: tuple[IndexLevel, ...]

    @property
    def shape(self) -> tuple[int]:
        return (len(self.levels[0].values),)

    def _is_consistent(self) -> bool:
        return len({len(level.values) for level in self.levels}) == 1

    def to_pandas(self) -> Any:
        pandas = import_extra("pandas")
        levels = [pandas.Index(each.values, name=each.name) for each in self.levels]
        for at, level in enumerate(self.levels):
            # pandas cannot read every dtype from its name, nor every label from text.
            with contextlib.suppress(TypeError, ValueError, NotImplementedError):
                levels[at] = levels[at].astype(level.dtype)
        return levels[0] if len(levels) == 1 else pandas.MultiIndex.from_arrays(levels)


def row_labels(frame: Any) -> RowLabels | None:
    if not is_instance(frame, "pandas", "DataFrame"):
        return None
    index = frame.index
    plain = sys.modules["pandas"].RangeIndex(len(index))
    if index.identical(plain):
        return None
    levels = (index.get_level_values(at) for at in range(index.nlevels))
    return RowLabels(levels=tuple(map(_index_level, levels)))


def _index_level(level: Any) -> IndexLevel:
    is_plain = isinstance(level.dtype, np.dtype)
    values = level.to_numpy(None if is_plain else object, copy=True)
    if not is_plain:
        values[level.isna()] = None  # pandas' own NA would be saved as text.
    return IndexLevel(
        values=values,
        dtype=str(level.dtype),
        name=None if level.name is None else str(level.name),
    )


def column_names(frame: Any) -> tuple[str, ...]:
    return tuple(map(str, frame.columns))


def match_columns(frame: Any, wanted: tuple[str, ...], name: str) -> Any:
    """The wanted columns of a frame, in the wanted order."""
    present = column_names(frame)
    if present == wanted:
        return frame
    position = {column: at for at, column in enumerate(present)}
    if absent := [column for column in wanted if column not in position]:
        raise ValueError(
            f"{name} lacks {len(absent)} of the fit's columns: "
            f"{', '.join(map(repr, absent[:10]))}. Add them, or pass a plain array "
            "to match columns by position."
        )
    if len(position) < len(present) or len(set(wanted)) < len(wanted):
        raise ValueError(
            f"{name} cannot be matched to the fit's columns, because a column name "
            "is repeated. Make the names unique, or keep the fit's order."
        )
    order = [position[column] for column in wanted]
    return frame.iloc[:, order] if hasattr(frame, "iloc") else frame[:, order]


def frame_values(frame: Any, name: str) -> Floats:
    """The numbers in a frame, with NaN for its nulls."""
    if is_instance(frame, "pandas", "DataFrame"):
        frame = frame.infer_objects() if (frame.dtypes == "O").any() else frame
        numeric = [dtype.kind in "biuf" for dtype in frame.dtypes]
    else:
        numeric = [t.is_numeric() or str(t) == "Boolean" for t in frame.dtypes]
    if not all(numeric):
        at = numeric.index(False)
        raise TypeError(
            f"Column {column_names(frame)[at]!r} of {name} is not numeric: it holds "
            f"{list(frame.dtypes)[at]} values, such as text or dates. Drop it, make "
            "it the index, or convert it to real numbers."
        )
    single = {str(dtype).lower() for dtype in set(frame.dtypes)} <= SINGLE
    if is_instance(frame, "pandas", "DataFrame"):
        return frame.to_numpy(np.float32 if single else np.float64, na_value=np.nan)
    polars = sys.modules["polars"]
    return frame.cast(polars.Float32 if single else polars.Float64).to_numpy()
