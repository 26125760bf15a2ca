"""Data as users bring it gives the result of clean data, or an error with its cause."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import (
    MIXED,
    NAN_IS_MISSING,
    NEED_VECTORS,
    SPARSE,
    SPECTRAL,
    STRESS,
    assert_close,
    every,
    rows,
    taking,
)
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import lowdim

COUNTS = np.round(rows(40) * 3)


def _read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def _forms(X, folder):
    np.save(folder / "rows.npy", X)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    return {
        "list": X.tolist(),
        "int": X.astype(np.int64),
        "uint8": X.astype(np.uint8),
        "float16": X.astype(np.float16),
        "object": X.astype(object),
        "fortran": np.asfortranarray(X),
        "strided": np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
        "big-endian": X.astype(">f8"),
        "unaligned": unaligned,
        "read-only": _read_only(X),
        "unmasked": np.ma.array(X),
        "memmap": np.load(folder / "rows.npy", mmap_mode="r"),
        "pandas": pd.DataFrame(X),
        "nullable": pd.DataFrame(X).astype("Int64"),
        "decimal": pd.DataFrame(X).map(Decimal),
        "polars": pl.DataFrame(X),
    }


@every()
def test_every_form_of_a_table_gives_the_same_bits(method, tmp_path):
    X = COUNTS.copy()
    clean = method.quietly(X)
    for name, form in _forms(X, tmp_path).items():
        assert_array_equal(method.quietly(form), clean, name)
        assert_array_equal(clean.transform(form), clean.transform(X), name)
        assert_array_equal(np.asarray(form, float), COUNTS, name)
    assert_array_equal(X, COUNTS)
    flags = (X > 45)[(X > 45).any(axis=1)]
    if method.name not in MIXED:  # There a boolean is a category.
        assert_array_equal(method.quietly(flags), method.quietly(flags * 1.0))


@every()
def test_an_empty_frame_has_an_empty_map(method):
    names = list("abcde")
    fit = method(pd.DataFrame(rows(40), columns=names))
    for empty in (pd.DataFrame(columns=names), pl.DataFrame(schema=names)):
        assert fit.transform(empty).shape == (0, 2)


def _with(value, dtype=float):
    X = rows(40).astype(dtype)
    X[7, 3] = value
    return X


REFUSED = {
    "infinity": (_with(np.inf), "infinity at row 7, column 3"),
    "huge": (_with(1e200), "row 7, column 3: too large"),
    "text": (_with("n/a", object), "text 'n/a' at row 7, column 3"),
    "text column": (pd.DataFrame(rows(40)).assign(site="A"), "'site'"),
    "date column": (pd.DataFrame(rows(40)).assign(day=pd.Timestamp(0)), "'day'"),
    "complex": (rows(40) + 1j, "complex"),
    "masked": (np.ma.masked_invalid(_with(np.nan)), "masked"),
    "no rows": (np.empty((0, 5)), "0 rows"),
    "one row": (rows(1), "1 row"),
    "no columns": (np.empty((40, 0)), "no columns"),
    "a vector": (np.arange(40.0), "2-D"),
    "images": (np.ones((40, 3, 3)), "2-D"),
    "ragged": ([[1, 2], [3], [4, 5], [6, 7]], "differ in length"),
}


@every(but=MIXED)
def test_bad_tables_get_an_error_that_names_the_cause(method):
    for X, cause in REFUSED.values():
        with pytest.raises((TypeError, ValueError), match=cause):
            method(X)


@every(but=MIXED)
def test_nan_is_missing_or_is_reported_with_its_place(method):
    fit = method(rows(40))
    for X in (_with(np.nan), pd.DataFrame(_with(np.nan)).astype("Float64")):
        for call in (method, fit.transform):
            if method.name in NAN_IS_MISSING:
                assert np.isfinite(np.asarray(call(X))).all()
            else:
                with pytest.raises(ValueError, match="NaN at row 7, column 3"):
                    call(X)


BAD_OPTIONS = {
    "p": [0, -1, 2.5, "2", True, 10**12],
    "k": [0, 40, 2.5],
    "m": [0, 2.5, 10**12],
    "radius": [0, -1, np.nan],
    "metric": ["euclid", 3, None],
    "landmarks": [0, "all", 2.5],
    "prototypes": [0, 41, "many"],
    "init": ["pca", np.ones((3, 7)), np.full((40, 2), np.nan)],
    "n_init": [0, 1.5],
    "max_iter": [0, None],
    "tol": [-1, np.nan, "small"],
    "epochs": [0, 1.5, 10**12],
    "weights": [np.ones((3, 3)), -np.ones((40, 40))],
    "rng": ["seed", -1, 0.5],
    "workers": [0, -1, 1.5],
    "progress": ["yes", None],
}


@every()
def test_a_bad_option_is_named_in_its_error(method):
    for option in filter(method.takes, BAD_OPTIONS):
        for value in BAD_OPTIONS[option]:
            if option == "metric" and value is None and method.takes("neighbors"):
                continue  # It may stand for the metric of the neighbours.
            with pytest.raises((TypeError, ValueError), match=rf"(?i)\b{option}\b"):
                method(rows(40), **{option: value})


@every()
def test_sparse_input_equals_dense_or_is_refused(method):
    X = COUNTS * (rows(40, seed=3) > 15)
    if method.name not in SPARSE and not method.takes("metric"):
        with pytest.raises(TypeError, match="sparse"):
            method(sparse.csr_array(X))
        return
    # Each entry is given twice, as halves, and every zero is stored.
    i, j = np.indices(X.shape).reshape(2, -1).repeat(2, axis=1)
    untidy = sparse.coo_array((X[i, j] / 2, (i, j)))
    for form in (sparse.csr_array(X), sparse.csc_matrix(X), untidy):
        assert_close(method(form), method(X), 1e-6 if method.name != "nmf" else 0.02)
    assert untidy.nnz == 2 * X.size


BY_DISTANCE = every(taking("prototypes"))


@BY_DISTANCE
def test_distances_give_as_good_a_map_as_vectors(method):
    X = rows()
    clean = method(X)
    for D in (pdist(X), squareform(pdist(X))):
        fit = method(D, metric="precomputed")
        if method.name in SPECTRAL:
            assert_close(fit, clean, 1e-8)
        assert (
            lowdim.quality(X, fit.embedding).auc > lowdim.quality(X, clean).auc - 0.03
        )
        assert_close(fit.transform(squareform(pdist(X))), fit, 1e-6)
    with pytest.raises(ValueError, match="no features"):
        fit.inverse_transform(fit.embedding)


@BY_DISTANCE
def test_one_triangle_gives_the_whole_matrix(method):
    D = squareform(pdist(rows(30)[[*range(29), 0]]))
    clean, order = method(D, metric="precomputed"), np.roll(np.arange(30), 7)
    lower = np.tri(30, k=-1, dtype=bool)
    for kept in (lower, lower.T, lower[np.ix_(order, order)]):
        for blank in (0, np.nan):
            half = np.where(kept, D, blank)
            assert_array_equal(method(half, metric="precomputed"), clean)


@BY_DISTANCE
def test_the_rounding_of_float32_recipes_is_accepted(method):
    V = (np.random.default_rng(0).normal(size=(100, 768)) + 3).astype(np.float32)
    squares = np.sum(V * V, axis=1)
    euclidean = np.sqrt(np.abs(squares[:, None] + squares - 2 * V @ V.T)) / 3
    V /= np.linalg.norm(V, axis=1, keepdims=True)
    for D in (1 - V @ V.T, (1 - V @ V.T).astype(float), euclidean):
        fit = method.quietly(D, metric="precomputed")
        assert np.isfinite(fit.transform(D[:3])).all()


@BY_DISTANCE
def test_a_matrix_may_be_off_by_rounding_but_no_more(method):
    D = squareform(pdist(rows(40))).astype(np.float32)
    D[3, 9] = np.nextafter(D[3, 9], np.float32(99))
    assert np.isfinite(method(D, metric="precomputed").embedding).all()
    flaws = [
        ([(3, 9)], 99, r"not symmetric.*\(3, 9\)"),
        ([(3, 9), (9, 3)], -1, r"negative.*\(3, 9\)"),
        ([(4, 4)], 1, r"diagonal.*\(4, 4\)"),
    ] + [([(3, 9), (9, 3)], np.nan, "NaN at row 3")] * (method.name not in STRESS)
    for cells, value, cause in flaws:
        flawed = D.copy()
        flawed[tuple(np.transpose(cells))] = value
        with pytest.raises(ValueError, match=cause):
            method(flawed, metric="precomputed")


@every(taking("metric"))
@pytest.mark.parametrize("metric", ["braycurtis", "correlation"])
def test_rows_on_which_a_metric_is_undefined_are_named(method, metric):
    X = rows(40)
    X[[5, 11]] = 0
    with pytest.raises(ValueError, match="rows 5, 11"):
        method(X, metric=metric)


@every(taking("metric"))
def test_a_callable_metric_that_fails_stops_the_fit(method):
    for value in (np.nan, np.inf, -1.0):
        with pytest.raises(ValueError, match="metric gave"):
            method(rows(40), metric=lambda a, b, value=value: value)
    with pytest.raises(ZeroDivisionError):
        method(rows(40), metric=lambda a, b: 1 // 0)


@every(taking("k"), but=NEED_VECTORS)
def test_a_hand_made_graph_cannot_point_outside_itself(method):
    for part, at, value in (
        ("indices", 3, 10**6),
        ("indices", 3, -1),
        ("indptr", 2, 0),
    ):
        graph = lowdim.isomap(rows(40)).graph.copy()
        getattr(graph, part)[at] = value
        with pytest.raises(ValueError, match="not a valid sparse matrix"):
            method(graph, metric="precomputed")


@every(among={"cca", "cda", "metric_mds", "sammon"})
def test_a_start_in_other_units_gives_the_same_map(method):
    X = rows()
    small, large = (
        method.quietly(X, init=2.0**power * X[:, :2]) for power in (-30, 30)
    )
    assert_close(small, large, 1e-9)
