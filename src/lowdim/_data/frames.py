"""Frames and series of any library, seen through narwhals.

It is imported only once a caller hands over something that is no array.
"""

import sys
from typing import Any

import numpy as np
from scipy.sparse import issparse


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether `value` is a `module.name`. It cannot be, if that was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_pandas(X: object) -> bool:
    return is_instance(X, "pandas", "DataFrame") or is_instance(X, "pandas", "Series")


def is_frame(X: object) -> bool:
    return is_instance(X, "pandas", "DataFrame") or _wrapped(X, "DataFrame") is not None


def is_mostly_sparse(frame: Any) -> bool:
    """Whether most columns are of pandas' sparse type, and all of them are numeric."""
    if not is_instance(frame, "pandas", "DataFrame"):
        return False
    dtypes, sparse_type = list(frame.dtypes), sys.modules["pandas"].SparseDtype
    n_sparse = sum(isinstance(dtype, sparse_type) for dtype in dtypes)
    return 2 * n_sparse > len(dtypes) and all(dtype.kind in "biuf" for dtype in dtypes)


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
        remedy = f"Collect it first, as in {name}.collect()."
        if hasattr(X, "to_dask_array"):
            remedy = (
                f"Pass {name}.to_dask_array(lengths=True), whose columns are matched "
                "by position."
            )
        library = "Dask DataFrame" if hasattr(X, "dask") else type(X).__name__
        raise TypeError(f"{name} is a {library}. {remedy}")
    return X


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
    import narwhals

    if is_instance(X, "pyarrow", "RecordBatch"):
        X = sys.modules["pyarrow"].table(X)
    if is_instance(X, "pandas", "DataFrame"):
        return None
    wrapped = narwhals.from_native(X, pass_through=True, allow_series=True)
    return wrapped if isinstance(wrapped, getattr(narwhals, kind)) else None
