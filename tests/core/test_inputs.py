"""The input gate, on tables that are not plain arrays."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from support import cloud

import lowdim

X = cloud(20, 3)


def reloaded(fit, folder, **options):
    fit.save(folder / "fit.npz", **options)
    return lowdim.load(folder / "fit.npz")


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([1, None] * 10, dtype="Int64"),
        pd.Index([True, None] * 10, dtype="boolean"),
        pd.Index(["a", None] * 10, dtype="string"),
        pd.date_range("2020", periods=20, tz="Europe/Paris").insert(0, pd.NaT)[:20],
    ],
    ids=lambda index: str(index.dtype),
)
def test_missing_row_labels_stay_missing(index, tmp_path):
    fit = lowdim.pca(pd.DataFrame(X, index=index))
    for result in (fit, reloaded(fit, tmp_path)):
        pd.testing.assert_index_equal(result.to_frame().index, index)


def test_row_labels_survive_a_dtype_that_pandas_cannot_name():
    index = pd.date_range("2020", periods=20, tz="dateutil/Europe/Paris")
    assert (lowdim.pca(pd.DataFrame(X, index=index)).to_frame().index == index).all()


def test_a_result_passes_its_row_labels_on():
    frame = pd.DataFrame(X, index=range(100, 120))
    assert lowdim.sammon(lowdim.pca(frame, 3)).to_frame().index.equals(frame.index)


def test_a_result_without_rows_is_named_as_the_cause(tmp_path):
    with pytest.raises(ValueError, match="rows=False"):
        lowdim.quality(X, reloaded(lowdim.pca(X), tmp_path, rows=False))


@pytest.mark.parametrize(
    "thing", [lowdim.datasets.open_box(), pl.LazyFrame(X), "rows.csv", {"a": [1]}]
)
def test_what_is_no_table_is_named_by_its_type(thing):
    with pytest.raises(TypeError, match=type(thing).__name__):
        lowdim.pca(thing)


def test_named_columns_are_never_matched_by_position():
    class Sheet:
        columns = ("c", "b", "a")

        def __array__(self, dtype=None, copy=None):
            return X[:, ::-1]

    fit = lowdim.pca(pd.DataFrame(X, columns=list("abc")))
    with pytest.raises(TypeError, match="cannot be matched"):
        fit.transform(Sheet())


def test_sparse_values_too_small_to_square_are_refused():
    with pytest.raises(ValueError, match="too small to square"):
        lowdim.pca(csr_array(np.abs(X) * 1e-200))


def test_a_start_for_all_rows_is_told_of_the_prototypes():
    with pytest.raises(ValueError, match="a point for each prototype"):
        lowdim.sammon(X, prototypes=5, init=lowdim.pca(X))
