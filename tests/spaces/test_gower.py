"""Gower's metric and the Euclidean one on known cells. Values are from R's daisy."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform
from sklearn.metrics.pairwise import nan_euclidean_distances
from support import cloud

import lowdim

CELLS = {
    "mass": [1.5, None, 4, 2.5],
    "colour": ["red", "blue", "red", None],
    "size": ["S", "L", "M", "S"],
    "wild": [True, False, False, False],
}
SIZES = ["S", "M", "L"]
FRAME = pd.DataFrame(CELLS).astype({"size": pd.CategoricalDtype(SIZES, ordered=True)})
POLARS = pl.DataFrame(
    CELLS, {**dict.fromkeys(CELLS), "size": pl.Enum(SIZES)}, strict=False
)
FORMS = {
    "pandas": FRAME,
    "nullable": FRAME.convert_dtypes(),
    "objects": FRAME.astype({"mass": object, "colour": object, "wild": object}),
    "categorical": FRAME.astype({"colour": "category"}),
    "polars": POLARS,
    "polars categorical": POLARS.cast({"colour": pl.Categorical}),
}


def condensed(X, metric="gower"):
    return squareform(lowdim.distances(X, metric=metric))


def to_training_rows(training, new, metric="gower"):
    indices, distances = lowdim.neighbors(training, 1, metric=metric).query(
        new, len(training)
    )
    return np.take_along_axis(distances, indices.argsort(axis=1), axis=1)


@pytest.mark.parametrize("form", FORMS)
def test_the_distances_are_daisys(form, build):
    assert_allclose(condensed(FORMS[form]), [1, 0.625, 7 / 15, 0.5, 0.5, 11 / 30])
    for column in (["wild"], "wild", [3]):
        found = condensed(FORMS[form], lowdim.Gower(asymmetric=column))
        assert_allclose(found, [1, 0.625, 7 / 15, 0.75, 1, 0.55])


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_the_rows_suits_a_model_of_any_other(form):
    expected = lowdim.distances(FRAME, metric="gower")
    assert_allclose(to_training_rows(FRAME, FORMS[form]), expected, atol=1e-15)
    plain = pd.DataFrame(CELLS).iloc[::-1, ::-1]
    assert_allclose(to_training_rows(FORMS[form], plain), expected[::-1], atol=1e-15)


@pytest.mark.parametrize(
    "weights", [[2, 0, 1, 1], {"mass": 2, 1: 0}, pd.Series({"colour": 0, "mass": 2})]
)
def test_weights_go_by_name_or_position(weights):
    metric = lowdim.Gower(weights)
    assert_allclose(condensed(FRAME, metric)[:3], [1, 3.5 / 4, 1.8 / 4])
    assert pickle.loads(pickle.dumps(metric)) == metric


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2]}, "2 weights, and X has 4"),
        ({"weights": {"weight": 1}}, "'weight', which is not one.*'mass'"),
        ({"weights": [1, -1, 1, 1]}, "0 or more"),
        ({"weights": [0, 0, 0, 0]}, "all 0"),
        ({"asymmetric": ["colour"]}, "Convert it to booleans"),
        ({"asymmetric": [9]}, "not one of the 4 columns"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.distances(FRAME, metric=lowdim.Gower(**options))


DAYS = pd.to_datetime(["2020-01-01", "2020-01-03", None, "2020-01-11"])


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        DAYS.tz_localize("Asia/Tokyo"),
        DAYS - DAYS[0],
        DAYS.to_period("D"),
        DAYS.date,
        [Decimal(0), Decimal("0.2"), None, Decimal(1)],
        pl.Series([day and day.date() for day in (DAYS[0], DAYS[1], None, DAYS[3])]),
        pl.Series([datetime.time(1), datetime.time(3), None, datetime.time(11)]),
    ],
    ids=lambda column: str(getattr(column, "dtype", "decimal")),
)
def test_dates_count_as_numbers(column):
    library = pl if isinstance(column, pl.Series) else pd
    frame = library.DataFrame({"when": column, "constant": [7] * 4})
    assert_allclose(condensed(frame), [0.1, 0, 0.5, 0, 0.4, 0])


def test_ranges_and_categories_are_those_of_the_fit():
    new = pd.DataFrame(
        {
            "mass": [6.5, None],
            "colour": ["teal", None],
            "size": [None, "XL"],
            "wild": None,
        }
    )
    expected = [[1.5, 1, 1, 1.6], [1, 1, 1, 1]]
    assert_allclose(to_training_rows(FRAME, new), expected)


def test_a_category_of_numbers_survives_a_gap_that_makes_them_floats():
    training = pd.DataFrame({"code": pd.Categorical([1, 2, 9]), "x": 0.0})
    new = pd.DataFrame({"code": [2, np.nan], "x": 0.0})
    assert_allclose(to_training_rows(training, new), [[0.5, 0, 0.5], [0, 0, 0]])


def test_a_range_is_of_all_rows_and_not_of_the_landmarks():
    X = cloud(300, 2)
    X[0] = 100
    fit = lowdim.classical_mds(X, metric="gower", landmarks=20)
    assert 0 not in fit.landmarks
    expected = lowdim.classical_mds(
        X / np.ptp(X, axis=0) / 2, metric="manhattan", landmarks=20
    )
    assert_allclose(fit, expected, atol=1e-9)


def test_a_column_that_changes_its_kind_is_named():
    fit = lowdim.sammon(FRAME, metric="gower")
    with pytest.raises(TypeError, match="'mass' of X held numbers"):
        fit.transform(FRAME.assign(mass="heavy"))


def test_numbers_among_text_are_not_taken_for_categories():
    with pytest.raises(TypeError, match=r"both numbers and '\?'"):
        condensed(FRAME.assign(mass=[1.5, "?", 4, 2]))
    assert len(condensed(FRAME.assign(mass=["1", "2", "3+", "2"])))


@pytest.mark.parametrize(
    "cells", ["1.5 2 4 2", "1,5 2 4 2", "1.5 ? 4 2", "2020-01-31 2020-02-01 - 1/2/2021"]
)
def test_numbers_and_dates_that_were_left_as_text_warn(cells):
    with pytest.warns(lowdim.DataWarning, match=r"'mass' of X holds .* as text"):
        condensed(FRAME.assign(mass=cells.split()))


def test_rows_that_share_only_absences_are_equal():
    X = np.array([[0, 0], [0, 0], [1, 0], [1, 5]])
    expected = condensed(X, "jaccard")
    assert_array_equal(condensed(X, lowdim.Gower(asymmetric=[0, 1])), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nan_euclidean_equals_scikit_learns(dtype, build):
    X = cloud(230, 19).astype(dtype) + 100
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    D = lowdim.distances(X, metric="nan_euclidean")
    assert D.dtype == dtype
    expected = nan_euclidean_distances(X.astype(float) - 100)
    assert_allclose(D, expected, rtol=1e-5 if dtype == np.float32 else 1e-11)
