"""The input gate, on tables that are not plain arrays."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from dateutil.tz import tzoffset
from numpy.testing import assert_allclose, assert_array_equal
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
        pd.CategoricalIndex(
            ["low", None, "high", "low"] * 5, ["low", "mid", "high"], True
        ),
        pd.CategoricalIndex([3, 1] * 10, [3, 2, 1], name="dose"),
        pd.CategoricalIndex(pd.cut(X[:, 0], [-3, 0.5, 3], right=False), name="bin"),
        pd.date_range("2020", periods=20, tz="Europe/Paris").insert(0, pd.NaT)[:20],
    ],
    ids=lambda index: str(index.dtype),
)
def test_missing_row_labels_stay_missing(index, tmp_path):
    fit = lowdim.pca(pd.DataFrame(X, index=index))
    for result in (fit, reloaded(fit, tmp_path)):
        pd.testing.assert_index_equal(result.to_frame().index, index)


def test_row_labels_survive_a_dtype_that_pandas_cannot_name():
    index = pd.date_range("2020", periods=20, tz=tzoffset(None, 3600))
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


def test_the_order_of_categories_survives_in_each_level(tmp_path):
    sizes = pd.Categorical(list("SL") * 10, list("SML"), ordered=True)
    index = pd.MultiIndex.from_arrays([sizes, range(20)], names=["size", "number"])
    fit = reloaded(lowdim.pca(pd.DataFrame(X, index=index)), tmp_path)
    assert fit.to_frame().index.get_level_values("size").dtype == sizes.dtype


def test_number_objects_are_numbers_and_none_is_a_gap():
    boxed = pd.DataFrame(np.abs(X)).map(Decimal)
    boxed.iloc[[0, 2], 2], boxed.iloc[0, 1] = [None, pd.NA], 1
    plain = np.abs(X)
    plain[[0, 2], 2], plain[0, 1] = np.nan, 1
    assert_array_equal(lowdim.nmf(boxed, 1), lowdim.nmf(plain, 1))
    assert isinstance(boxed.iloc[1, 0], Decimal)


def test_an_annotated_table_is_told_to_pass_its_matrix():
    class AnnData:
        X = obs = None

    with pytest.raises(TypeError, match=r"AnnData.*\.X"):
        lowdim.pca(AnnData())


def sparse_frame(dense, fill):
    return pd.DataFrame(dense).astype(pd.SparseDtype(dense.dtype, fill))


def test_a_frame_of_sparse_columns_stays_sparse():
    dense = np.random.default_rng(0).random((5000, 400), np.float32)
    dense[dense > 0.002] = 0
    frame = sparse_frame(dense, 0)
    frame[0] = dense[:, 0]
    expected = lowdim.truncated_svd(csr_array(dense))
    tracemalloc.start()
    try:
        fit = lowdim.truncated_svd(frame)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < dense.nbytes / 2
    assert_allclose(fit.embedding, expected.embedding, atol=1e-9, strict=True)


def test_a_fill_value_of_nan_is_counted_and_its_remedy_works():
    dense = np.where(X > -1, X + 1, np.nan)
    frame, gaps = sparse_frame(dense, np.nan), np.isnan(dense).sum()
    with pytest.warns(lowdim.DataWarning, match=f"{gaps} cells are taken as missing"):
        assert_array_equal(lowdim.nmf(frame, 1), lowdim.nmf(dense, 1))
    with pytest.raises(ValueError, match=r"fillna\(0\)"):
        lowdim.pca(frame)
    assert_allclose(lowdim.pca(frame.fillna(0)), lowdim.pca(np.nan_to_num(dense)))
