"""pandas and polars frames, recognised without importing either."""

import contextlib
import dataclasses
import sys
from decimal import Decimal
from numbers import Real
from typing import Annotated, Any, Literal

import numpy as np
from scipy.sparse import csc_array

from lowdim._runtime.extras import import_extra
from lowdim._runtime.types import Floats
from lowdim._storage.records import Record, record

SINGLE = {"float32", "float[pyarrow]"}

# The types that polars does not call numeric, but that hold numbers or only gaps.
POLARS_OTHERS = {"Boolean", "Null"}


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether `value` is a `module.name`. It cannot be, if that was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_pandas(X: object) -> bool:
    return is_instance(X, "pandas", "DataFrame") or is_instance(X, "pandas", "Series")


def is_frame(X: object) -> bool:
    return is_instance(X, "pandas", "DataFrame") or is_instance(
        X, "polars", "DataFrame"
    )


@record("index_level")
class IndexLevel(Record):
    """Of a categorical level, the `values` are codes into its `categories`.

    Of a level of intervals, they are the left ends, and `right` has the others.
    """

    values: Annotated[np.ndarray, "n"]
    dtype: str
    name: str | None
    categories: "IndexLevel | None" = None
    ordered: bool = False
    right: "IndexLevel | None" = None
    closed: Literal["left", "right", "both", "neither"] = "right"

    def to_pandas(self) -> Any:
        pandas = import_extra("pandas")
        if self.categories is not None:
            kind = pandas.CategoricalDtype(self.categories.to_pandas(), self.ordered)
            return pandas.CategoricalIndex(
                pandas.Categorical.from_codes(self.values, dtype=kind), name=self.name
            )
        level = pandas.Index(self.values, name=self.name, tupleize_cols=False)
        # pandas cannot read every dtype from its name, nor every label from text.
        with contextlib.suppress(TypeError, ValueError, NotImplementedError):
            level = level.astype(self.dtype)
        if self.right is None:
            return level
        ends = level, self.right.to_pandas()
        return pandas.IntervalIndex.from_arrays(*ends, self.closed, self.name)

    def _is_consistent(self) -> bool:
        if self.categories is None:
            return self.right is None or self.right.values.shape == self.values.shape
        codes, count = self.values, len(self.categories.values)
        return codes.dtype.kind == "i" and bool(np.all((codes >= -1) & (codes < count)))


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
        levels = [level.to_pandas() for level in self.levels]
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
    name = None if level.name is None else str(level.name)
    if level.dtype.name == "category":
        return IndexLevel(
            values=level.codes.copy(),
            dtype="category",
            name=name,
            categories=_index_level(level.categories),
            ordered=bool(level.ordered),
        )
    if is_instance(level, "pandas", "IntervalIndex"):
        left, right = _index_level(level.left), _index_level(level.right)
        return dataclasses.replace(left, name=name, right=right, closed=level.closed)
    is_plain = isinstance(level.dtype, np.dtype)
    values = level.to_numpy(None if is_plain else object, copy=True)
    if not is_plain:
        values[level.isna()] = None  # pandas' own NA would be saved as text.
    return IndexLevel(values=values, dtype=str(level.dtype), name=name)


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
    return take_columns(frame, [position[column] for column in wanted])


def take_columns(frame: Any, order: list[int]) -> Any:
    return frame.iloc[:, order] if hasattr(frame, "iloc") else frame[:, order]


def plain_values(frame: Any) -> Floats | None:
    """The numbers of a pandas frame of NumPy's own types, after one look at those.

    pandas builds a Series for each look, which is most of the time of a single row.
    """
    if not is_instance(frame, "pandas", "DataFrame"):
        return None
    dtypes = set(frame.dtypes.tolist())
    if not all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes
    ):
        return None
    return frame.to_numpy(np.float32 if dtypes == {np.dtype("f4")} else np.float64)


def frame_values(frame: Any, name: str) -> Floats:
    """The numbers in a frame, with NaN for its nulls."""
    if is_instance(frame, "pandas", "DataFrame"):
        frame = _unboxed(frame)
        numeric = [dtype.kind in "biuf" for dtype in frame.dtypes]
    else:
        numeric = [t.is_numeric() or str(t) in POLARS_OTHERS for t in frame.dtypes]
    if len(frame) == 0:  # Without a value, a column's type is only a default.
        return np.empty(frame.shape, np.float32 if is_single(frame) else np.float64)
    if not all(numeric):
        at = numeric.index(False)
        raise TypeError(
            f"Column {column_names(frame)[at]!r} of {name} is not numeric: it holds "
            f"{list(frame.dtypes)[at]} values, such as text or dates. Drop it, make "
            f"it the index, or convert it to real numbers.{for_text(name)}"
        )
    single = is_single(frame)
    if is_instance(frame, "pandas", "DataFrame"):
        return frame.to_numpy(np.float32 if single else np.float64, na_value=np.nan)
    polars = sys.modules["polars"]
    return frame.cast(polars.Float32 if single else polars.Float64).to_numpy()


def for_text(name: str) -> str:
    """What ends a refusal of text or dates."""
    remedy = " To keep it, fit a method that takes a metric with metric='gower'."
    return remedy * (name == "X")


def is_mostly_sparse(frame: Any) -> bool:
    """Whether most columns are of pandas' sparse type, and all of them are numeric."""
    if not is_instance(frame, "pandas", "DataFrame"):
        return False
    dtypes, sparse_type = list(frame.dtypes), sys.modules["pandas"].SparseDtype
    n_sparse = sum(isinstance(dtype, sparse_type) for dtype in dtypes)
    return 2 * n_sparse > len(dtypes) and all(dtype.kind in "biuf" for dtype in dtypes)


def cells_filled_with_nan(frame: Any) -> int:
    """How many of the cells that sparse columns leave out stand for NaN, and not 0."""
    return sum(
        len(array) - array.npoints
        for array in (column.array for _, column in frame.items())
        if np.isnan(getattr(array, "fill_value", 0))
    )


def sparse_values(frame: Any) -> csc_array:
    """The numbers in a pandas frame, with at most one column dense at a time."""
    dtype = np.float32 if is_single(frame) else np.float64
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


def is_single(frame: Any) -> bool:
    stored = (getattr(dtype, "subtype", dtype) for dtype in set(frame.dtypes))
    return {str(dtype).lower() for dtype in stored} <= SINGLE


def _unboxed(frame: Any) -> Any:
    """A pandas frame, with floats for its columns of number objects such as Decimal."""
    boxed = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
    frame = frame.copy(deep=False) if boxed else frame
    for at in boxed:
        column = frame.iloc[:, at]
        kinds = set(map(type, column.dropna()))
        is_number = all(issubclass(kind, Real | Decimal | np.bool_) for kind in kinds)
        if is_number and column.dtype.name != "category":
            frame.isetitem(at, column.to_numpy(object, na_value=np.nan).astype(float))
    return frame
