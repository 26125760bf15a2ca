"""Frames and series of any library, seen through narwhals.

It is imported only once a caller hands over something that is no array.
"""

import sys
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array, issparse


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether `value` is a `module.name`. It cannot be, if that was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_pandas(X: object) -> bool:
    return is_instance(X, "pandas", "DataFrame") or is_instance(X, "pandas", "Series")


def is_clustering(X: object) -> bool:
    return is_instance(X, "lowdim", "Clustering")


def is_frame(X: object) -> bool:
    return is_instance(X, "pandas", "DataFrame") or _wrapped(X, "DataFrame") is not None


def is_mostly_sparse(frame: Any) -> bool:
    """Whether most columns are of pandas' sparse type, and all of them are numeric."""
    if not is_instance(frame, "pandas", "DataFrame"):
        return False
    dtypes, sparse_type = list(frame.dtypes), sys.modules["pandas"].SparseDtype
    n_sparse = sum(isinstance(dtype, sparse_type) for dtype in dtypes)
    return 2 * n_sparse > len(dtypes) and all(dtype.kind in "biuf" for dtype in dtypes)


def is_categorical(column: Any) -> bool:
    """Whether a series declares that it holds categories."""
    name = str(as_series(column).dtype)
    return name.startswith(("Categorical", "Enum"))


def is_distance_matrix(X: object) -> bool:
    """Whether X is of scikit-bio's type for distances."""
    return hasattr(X, "ids") and hasattr(X, "to_data_frame")


def as_series(cells: Any) -> Any:
    """One column of any library as a narwhals Series, and anything else as None."""
    pandas, pyarrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(
        cells, pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        cells = pandas.Series(cells)
    if is_instance(getattr(cells, "dtype", None), "pandas", "ArrowDtype"):
        cells = cells.array.__arrow_array__()
    if pyarrow and isinstance(cells, pyarrow.Array):
        cells = pyarrow.chunked_array([cells])
    return _wrapped(cells, "Series")


def native_table(X: Any, name: str) -> Any:
    """X, unless it is a table in a form that NumPy would misread."""
    if is_distance_matrix(X):
        return X.to_data_frame()
    if _wrapped(X, "LazyFrame") is not None:
        library = "Dask DataFrame" if hasattr(X, "dask") else type(X).__name__
        raise TypeError(f"{name} is a {library}. {_how_to_collect(X, name)}")
    return _without_stored_index(X) if is_frame(X) else X


def is_record(X: object) -> bool:
    """Whether X is one row, as a dict or a pandas Series of single values."""
    if is_instance(X, "pandas", "Series"):
        cells: Any = X
    elif isinstance(X, Mapping) and not issparse(X):
        cells = X.values()
    else:
        return False
    return len(cells) > 0 and all(np.ndim(cell) == 0 for cell in cells)


def from_record(X: Any, columns: tuple[str, ...] | None, name: str) -> Any:
    """A single record as a table of one row, and anything else as it is.

    A dict is put in the order of a fit's `columns`, and needs no frame library.
    """
    if not is_record(X):
        return X
    if not isinstance(X, Mapping):
        return sys.modules["pandas"].DataFrame([X])
    if columns is None:
        raise TypeError(
            f"{name} is a dict, but the fit's columns have no names to match. Fit to "
            "a DataFrame, or pass [row], with the values in the columns' order."
        )
    cells = {str(key): value for key, value in X.items()}
    _require_columns(cells, columns, name)
    return [[cells[column] for column in columns]]


def _how_to_collect(lazy: Any, name: str) -> str:
    if hasattr(lazy, "to_dask_array"):
        return (
            f"Pass {name}.to_dask_array(lengths=True), whose columns are matched by "
            "position."
        )
    ways = ("toPandas", "df", "to_pandas")  # Of Spark, DuckDB and Ibis.
    way = next((way for way in ways if hasattr(type(lazy), way)), "collect")
    return f"Collect it first, as in {name}.{way}()."


def _without_stored_index(frame: Any) -> Any:
    """Arrow and Parquet store a pandas index as columns, which are no features.

    pyarrow's metadata lists them. Other readers keep only the name of an unnamed one.
    """
    if is_pandas(frame):
        if "__index_level_0__" not in frame.columns:  # Spares a look at each name.
            return frame
        listed = ()
    else:
        metadata = getattr(getattr(frame, "schema", None), "pandas_metadata", None)
        listed = (metadata or {}).get("index_columns", ())
    names = column_names(frame)
    kept = [
        at
        for at, name in enumerate(names)
        if name not in listed and not name.startswith("__index_level_")
    ]
    return take_columns(frame, kept) if 0 < len(kept) < len(names) else frame


def column_names(frame: Any) -> tuple[str, ...]:
    # narwhals refuses a repeated name, which pandas allows.
    names = frame.columns if is_pandas(frame) else _wrapped(frame, "DataFrame").columns
    return tuple(map(str, names))


def columns_of(frame: Any) -> list[Any]:
    """Each column, as its library's own series."""
    if is_pandas(frame):
        return [column for _, column in frame.items()]
    return [each.to_native() for each in _wrapped(frame, "DataFrame").iter_columns()]


def take_columns(frame: Any, order: list[int]) -> Any:
    if is_pandas(frame):
        return frame.iloc[:, order]
    return _wrapped(frame, "DataFrame")[:, order].to_native()


def take_rows(X: Any, rows: Any) -> Any:
    """In the same form. A frame keeps its columns' names and types."""
    if is_pandas(X):
        return X.iloc[rows]
    if is_frame(X) or as_series(X) is not None:
        wrapped = _wrapped(X, "DataFrame") if is_frame(X) else as_series(X)
        return wrapped[rows.tolist()].to_native()
    if issparse(X):
        return csr_array(X)[rows]
    return (np.array(X, object) if isinstance(X, list | tuple) else X)[rows]


def match_columns(frame: Any, wanted: tuple[str, ...], name: str) -> Any:
    """The wanted columns of a frame, in the wanted order."""
    present = column_names(frame)
    if present == wanted:
        return frame
    position = {column: at for at, column in enumerate(present)}
    _require_columns(position, wanted, name)
    if len(position) < len(present) or len(set(wanted)) < len(wanted):
        raise ValueError(
            f"{name} cannot be matched to the fit's columns, because a column name "
            "is repeated. Make the names unique, or keep the fit's order."
        )
    return take_columns(frame, [position[column] for column in wanted])


def _require_columns(present: Container[str], wanted: Sequence[str], name: str) -> None:
    if absent := [column for column in wanted if column not in present]:
        raise ValueError(
            f"{name} lacks {len(absent)} of the fit's columns: "
            f"{', '.join(map(repr, absent[:10]))}. Add them, or pass a plain array "
            "to match columns by position."
        )


def precision_of(frame: Any) -> type[np.float32] | type[np.float64]:
    """float32 if every column is, and else float64."""
    is_single = _type_names(frame) <= {"float32", "float[pyarrow]"}
    return np.float32 if is_single else np.float64


def plain_values(frame: Any) -> Any:
    """The numbers of a frame that needs no reading by column, or else None."""
    if is_pandas(frame):
        # pandas builds a Series for each look, which is most of the time of one row.
        dtypes = set(frame.dtypes.tolist())
        if all(isinstance(each, np.dtype) and each.kind in "biuf" for each in dtypes):
            return frame.to_numpy("f4" if dtypes == {np.dtype("f4")} else "f8")
    elif _type_names(frame) in ({"float32"}, {"float64"}, {"int64"}):
        return _wrapped(frame, "DataFrame").to_numpy()
    return None


def _type_names(frame: Any) -> set[str]:
    if is_pandas(frame):
        dtypes = [getattr(dtype, "subtype", dtype) for dtype in set(frame.dtypes)]
    else:
        dtypes = _wrapped(frame, "DataFrame").schema.dtypes()
    return {str(dtype).lower() for dtype in dtypes}


def _wrapped(X: Any, kind: str) -> Any:
    """X as a narwhals object, if it is of this kind."""
    if X is None or isinstance(X, np.ndarray | list | tuple | str) or issparse(X):
        return None
    import narwhals.stable.v2 as nw

    if is_instance(X, "pyarrow", "RecordBatch"):
        X = sys.modules["pyarrow"].table(X)
    if is_instance(X, "pandas", "DataFrame"):
        return None
    wrapped = nw.from_native(X, pass_through=True, allow_series=True)
    return wrapped if isinstance(wrapped, getattr(nw, kind)) else None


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
