"""pandas, Arrow-backed pandas, polars and pyarrow are read alike."""

import datetime as dt
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from catalogue import rows
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import lowdim
from lowdim._assess.groups import classes_of
from lowdim._data.classes import read_partial_classes
from lowdim._data.table import Table
from lowdim._data.variables import read_variable

LIBRARIES = {
    "pyarrow": lambda table: table,
    "pandas": lambda table: table.to_pandas(),
    "arrow pandas": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
}
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)

SPREAD, UNEQUAL = [0, 0.125, 1], [0, 1, 1]
DAYS = [dt.date(2001, 1, day) for day in (1, 2, 9)]
# Three cells and a missing one, their kind, and Gower's distances from the first.
COLUMNS = {
    "integer": (pa.array([1, 2, 9, None], pa.int8()), None, SPREAD),
    "long": (pa.array([2**60, 2**60 + 2**57, 2**61, None]), None, SPREAD),
    "float": (pa.array([1, 2, 9, None], pa.float32()), "number", SPREAD),
    "decimal": (pa.array([*map(Decimal, "129"), None]), "number", SPREAD),
    "boolean": (pa.array([True, False, False, None]), "category", UNEQUAL),
    "text": (pa.array([*"bca", None]), "category", UNEQUAL),
    "date": (pa.array([*DAYS, None]), "date", SPREAD),
    "date64": (pa.array([*DAYS, None], pa.date64()), "date", SPREAD),
    "zoned": (
        pa.array([1, 2, 9, None], pa.timestamp("s", "Asia/Tokyo")),
        "date",
        SPREAD,
    ),
    "time": (pa.array([dt.time(1), dt.time(2), dt.time(9), None]), "date", SPREAD),
    "duration": (pa.array([100, 200, 900, None], pa.duration("ns")), "number", SPREAD),
    "codes": (pa.array([1, 2, 100, None]).dictionary_encode(), "category", UNEQUAL),
    "ordered": (
        pa.DictionaryArray.from_arrays(
            [0, 1, 2, None], ["low", "mid", "high"], ordered=True
        ),
        "category",
        [0, 0.5, 1],
    ),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", COLUMNS)
def test_each_type_of_column(name, library):
    cells, kind, expected = COLUMNS[name]
    frame = LIBRARIES[library](pa.table({"a": cells, "same": [1] * 4}))
    if library == "polars" and name == "ordered":  # Only an Enum has an order there.
        frame = frame.cast({"a": pl.Enum(["low", "mid", "high"])})
    if library == "polars" and name == "codes":  # Its categories are text.
        frame = frame.cast({"a": pl.String}).cast({"a": pl.Categorical})
    found = lowdim.distances(frame, metric="gower")[0]
    assert_allclose(2 * found, [*expected, 0], atol=1e-6)
    variable = read_variable(frame["a"])
    assert variable.kind in ((kind,) if kind else ("whole", "number"))
    assert variable.known.tolist() == [True, True, True, False]


@every_library
def test_new_rows_are_matched_by_their_column_names(convert):
    X = rows()
    table = pa.table(list(X.T), list("abcde"))
    fit = lowdim.pca(convert(table))
    assert_allclose(fit.transform(convert(table.select(list("edcab")))), fit, atol=1e-9)
    assert list(fit.to_frame("components").index) == list("abcde")
    with pytest.raises(ValueError, match="lacks 1 of the fit's columns: 'e'"):
        fit.transform(convert(table.rename_columns(list("abcdf"))))
    assert lowdim.estimators.PCA().fit(convert(table)).result_._columns == tuple(
        "abcde"
    )


@every_library
@pytest.mark.parametrize("fixed", [-1, 5])
def test_a_column_of_vectors_is_its_rows(convert, fixed):
    X = rows()
    frame = convert(
        pa.table({"v": pa.array(X.tolist(), pa.list_(pa.float64(), fixed))})
    )
    for form in (frame, frame["v"]):
        assert_array_equal(lowdim.pca(form), lowdim.pca(X))


def test_vectors_keep_their_labels_and_must_be_of_one_length():
    series = pd.Series(list(rows()), range(100, 160))
    assert lowdim.pca(series).to_frame().index.equals(series.index)
    with pytest.raises(ValueError, match="differ in length"):
        lowdim.pca(pd.Series([[1, 2], [3, 4], [5]]))


@pytest.mark.parametrize(
    "labels",
    [
        lambda y: pl.Series(y).cast(pl.Int128),
        lambda y: pa.array(y).dictionary_encode(),
        lambda y: pa.table({"y": y}),
        lambda y: pd.Series(y, dtype="int64[pyarrow]"),
        pd.Categorical,
    ],
)
def test_classes_of_any_type(labels):
    y = np.arange(60) % 3
    assert_array_equal(lowdim.lda(rows(), labels(y)), lowdim.lda(rows(), y))


def test_a_null_among_arrows_categories_is_no_class():
    with pytest.raises(ValueError, match="missing label at row 59"):
        lowdim.lda(rows(), pa.array([*"ab" * 29, "a", None]).dictionary_encode())


def test_periods_are_dates():
    assert read_variable(pd.period_range("2001", periods=40, freq="M")).kind == "date"


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
@pytest.mark.parametrize(
    "form", [np.asarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame]
)
def test_integers_that_float64_would_merge_are_refused(form, metric):
    with pytest.raises(ValueError, match="precision"):
        lowdim.distances(form(2**60 + np.arange(4)[:, None]), metric=metric)
    apart = form(2**60 + 2**40 * np.arange(4)[:, None])
    assert lowdim.distances(apart, metric=metric)[0].argsort().tolist() == [0, 1, 2, 3]


def test_a_repeated_true_is_one_true():
    X = csr_array((np.ones(5, bool), [0, 0, 1, 1, 0], [0, 3, 4, 5]))
    assert lowdim.distances(X, metric="manhattan")[0].tolist() == [0, 1, 1]
    assert X.nnz == 5


@pytest.mark.parametrize(
    ("y", "codes"),
    [
        ([3, -1, 5, 3], [0, -1, 1, 0]),
        ([3.0, -1.0, np.nan, 3.0], [0, -1, -1, 0]),
        ([0.5, -1, np.nan, 0.5], [0, -1, -1, 0]),
        (["b", None, "-1", "b"], [0, -1, -1, 0]),
        (["b", "a", -1, "b"], [1, 0, -1, 1]),
        ([1, -1, -1, 1], [1, 0, 0, 1]),
        ([1.0, -1.0, np.nan, 1.0], [1, 0, -1, 1]),
        ([-2, -1, 0, 0], [0, 1, 2, 2]),
    ],
)
def test_which_classes_are_unknown(y, codes):
    assert read_partial_classes(y, Table(rows(4))).codes.tolist() == codes
    unknown = np.equal(codes, -1)
    found = lowdim.describe(rows(4), y)
    assert sorted(found.sizes.values()) == sorted(
        np.bincount(np.array(codes)[~unknown])
    )
    classes = classes_of(read_variable(y))
    assert_array_equal(classes.codes == len(classes.levels), unknown)


@pytest.mark.parametrize(
    ("read", "name"),
    [
        (pq.read_table, None),
        (pq.read_table, "site"),
        (pl.read_parquet, None),
        (lambda path: pq.read_table(path).to_pandas(ignore_metadata=True), None),
    ],
)
def test_an_index_that_parquet_stored_is_no_column(read, name, tmp_path):
    frame = pd.DataFrame(rows(), columns=list("abcde")).rename_axis(name)
    frame = frame[frame.a > frame.a.median()]  # Only an uneven index is stored.
    frame.to_parquet(tmp_path / "rows.parquet")
    table = read(tmp_path / "rows.parquet")
    assert table.shape[1] == 6
    for method in (lowdim.pca, lowdim.famd):
        assert_allclose(method(table).transform(table), method(frame), atol=1e-9)
    assert_allclose(
        lowdim.estimators.PCA(2).fit(table).transform(table), lowdim.pca(frame)
    )
    assert set(
        lowdim.describe(table, np.arange(len(frame)) % 2).to_frame().feature
    ) == {*"abcde"}


def test_a_null_in_a_dictionary_is_missing():
    chunks = [["a", None, "b"], [None, "b", "c"]]
    cells = pa.chunked_array(
        [pa.array(x).dictionary_encode(null_encoding="encode") for x in chunks]
    )
    variable = read_variable(cells)
    assert variable.levels == ("a", "b", "c")
    assert_array_equal(variable.values, [0, np.nan, 1, np.nan, 1, 2])


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("first", [5, 17 * 10**17 - 1])
def test_long_codes_are_levels_of_their_own(form, first):
    short = np.column_stack([np.arange(60) % 3, np.arange(60) // 25])
    long = np.array([first, 17 * 10**17, 17 * 10**17 + 1])[short]
    fit = lowdim.mca(form(long))
    assert_allclose(fit, lowdim.mca(short), atol=1e-9)
    assert_allclose(fit.transform(form(long)), fit, atol=1e-9)
    found, expected = (lowdim.dispersion(rows(), form(x[:, :1])) for x in (long, short))
    assert found.p_value == expected.p_value


@pytest.mark.parametrize("library", ["polars", "duckdb"])
def test_the_advice_for_a_lazy_table_works(library):
    lazy = pl.DataFrame(rows()).lazy()
    if library == "duckdb":
        lazy = pytest.importorskip("duckdb").from_df(pd.DataFrame(rows()))
    with pytest.raises(TypeError, match="Collect it first") as refusal:
        lowdim.pca(lazy)
    way = re.search(r"X\.(\w+)\(\)", str(refusal.value))[1]
    assert_allclose(lowdim.pca(getattr(lazy, way)()), lowdim.pca(rows()))
