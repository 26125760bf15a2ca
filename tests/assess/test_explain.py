import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import cloud, read_csv

import lowdim

Y = cloud(40, 2) + 50
NOISE = cloud(40, 1, seed=1)[:, 0]
VARIABLES = pd.DataFrame(
    {"slope": Y @ (1, -2) + NOISE, "noise": NOISE, "soil": list("abcb") * 10}
)


def test_swiss_has_vegans_figures():
    swiss = read_csv("swiss")
    outside = swiss[["Catholic", "Infant.Mortality"]].assign(most=swiss.Catholic > 50)
    fit = lowdim.pca(swiss.iloc[:, :3], scale=True)
    table = lowdim.explain(fit, outside.sort_index()).to_frame()
    assert_allclose(table.r2, [0.2470767083, 0.0431035204, 0.1768432254])
    assert table.p_value["Catholic"] < 0.01
    assert table.p_value["Infant.Mortality"] == pytest.approx(0.37, abs=0.05)
    assert list(table.kind) == ["number", "number", "category"]


def test_directions_are_regression_slopes_and_centroids_means():
    found = lowdim.explain(Y, VARIABLES)
    slopes = np.linalg.lstsq(np.c_[Y, np.ones(40)], VARIABLES.slope)[0][:2]
    assert_allclose(found.directions["slope"], slopes / np.linalg.norm(slopes))
    for soil, centroid in found.centroids["soil"].items():
        assert_allclose(centroid, Y[VARIABLES.soil == soil].mean(axis=0))
    assert list(found.centroids["soil"]) == list("abc")
    assert repr(found).splitlines()[1].split()[:3] == ["slope", "number", "40"]


def test_p_values_are_those_of_all_permutations():
    few = {"number": NOISE[:5], "class": list("aabba")}

    def r2(order):
        return list(lowdim.explain(Y[list(order)], few, permutations=0).r2.values())

    every = np.array([r2(order) for order in itertools.permutations(range(5))])
    found = lowdim.explain(Y[:5], few, permutations=9999).p_value
    exact = np.mean(every >= every[0] - 1e-9, axis=0)
    assert_allclose(list(found.values()), exact, atol=0.02)


def test_a_p_value_depends_on_rng_and_not_on_the_other_variables():
    def p_value(variables, rng):
        return lowdim.explain(Y, variables, rng=rng).p_value["noise"]

    assert p_value(VARIABLES, 1) == p_value(VARIABLES.noise, 1) != p_value(VARIABLES, 2)


def test_every_form_of_the_variables_gives_the_same():
    expected = lowdim.explain(Y, VARIABLES).to_frame().to_numpy()[:, 1:].astype(float)
    days = pd.to_timedelta(NOISE, "D")
    for form in (
        VARIABLES.to_dict("list"),
        VARIABLES.to_numpy().tolist(),
        VARIABLES.convert_dtypes().astype({"soil": "category"}),
        VARIABLES.assign(noise=pd.Timestamp("2020", tz="Asia/Tokyo") + days),
        VARIABLES.assign(noise=NOISE * 1e200),
        pl.DataFrame(VARIABLES.to_dict("list")),
    ):
        found = lowdim.explain(Y, form).to_frame().to_numpy()[:, 1:].astype(float)
        assert_allclose(found, expected, atol=1e-8)


def test_a_missing_entry_leaves_its_row_out_of_that_variable_alone():
    holed = VARIABLES.copy()
    holed.loc[:4, ["slope", "soil"]] = None
    found = lowdim.explain(Y, holed).to_frame()
    known = lowdim.explain(Y[5:], VARIABLES[5:]).to_frame()
    whole = lowdim.explain(Y, VARIABLES).to_frame()
    pd.testing.assert_frame_equal(found.drop("noise"), known.drop("noise"))
    pd.testing.assert_series_equal(found.loc["noise"], whole.loc["noise"])


def test_constants_and_empty_axes_explain_nothing():
    constants = {"total": 1 + 2e-16 * (Y[:, 0] > 50), "one": ["a"] * 40}
    for found in (lowdim.explain(Y, constants), lowdim.explain(0 * Y, VARIABLES)):
        assert_allclose(list(found.r2.values()), 0, atol=1e-20)
        assert set(found.p_value.values()) == {1}
    padded = lowdim.explain(np.c_[Y, Y @ (1, 1)], VARIABLES.slope)
    assert padded.r2["slope"] == pytest.approx(lowdim.explain(Y, VARIABLES).r2["slope"])


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        (NOISE[1:], "each of the 40 rows"),
        ({"depth": np.r_[NOISE[1:], np.inf]}, "'depth' is infinite at row 39"),
        ({"depth": [None] * 40}, "under 3 rows"),
        (VARIABLES[["soil", "soil"]], "Two variables"),
        ({"depth": [*NOISE[1:].tolist(), "n/a"]}, "'n/a' among its numbers"),
        ({}, "empty"),
    ],
)
def test_bad_variables_are_named(variables, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        lowdim.explain(Y, variables)


def test_rows_of_a_correspondence_analysis_count_by_their_masses():
    fit = lowdim.correspondence_analysis(read_csv("dune"))
    found = lowdim.explain(fit, read_csv("dune_env")[["A1", "Management"]])
    assert found.r2["A1"] == pytest.approx(0.3103863504)
    assert found.r2["Management"] == pytest.approx(0.4180006608)
    assert found.p_value["A1"] == pytest.approx(0.047, abs=0.03)


def test_whole_weights_explain_as_repeated_rows_do():
    counts = np.arange(40) % 4
    fit = lowdim.pca(Y, sample_weight=counts)
    found = lowdim.explain(fit, VARIABLES)
    repeats = np.arange(40).repeat(counts)
    expected = lowdim.explain(fit[repeats], VARIABLES.iloc[repeats].to_dict("list"))
    assert found.r2 == pytest.approx(expected.r2)
    assert_allclose(found.directions["slope"], expected.directions["slope"])
    assert list(found.centroids["soil"]) == ["b", "c"]
    assert_allclose(found.centroids["soil"]["b"], expected.centroids["soil"]["b"])


def test_the_units_of_the_axes_do_not_matter_to_a_number():
    units = np.array([1e9, 1e-9])
    found, plain = (lowdim.explain(Y * each, VARIABLES) for each in (units, 1))
    assert found.r2["slope"] == pytest.approx(plain.r2["slope"])
    assert found.p_value["noise"] == plain.p_value["noise"]
    direction = found.directions["slope"] * units
    assert_allclose(direction / np.linalg.norm(direction), plain.directions["slope"])
    first_alone = lowdim.explain(Y[:, :1], VARIABLES)
    assert found.r2["soil"] == pytest.approx(first_alone.r2["soil"])


def test_an_axis_beyond_the_rank_explains_nothing():
    flat = Y @ cloud(2, 6)
    found, expected = (lowdim.explain(lowdim.pca(flat, p), NOISE) for p in (5, 2))
    assert found.r2 == pytest.approx(expected.r2)


def test_strata_keep_rows_within_their_blocks():
    few, blocks = {"number": NOISE[:6]}, np.array([0, 1, 0, 1, 1, 0])
    orders = [
        list(order)
        for order in itertools.permutations(range(6))
        if np.all(blocks[list(order)] == blocks)
    ]
    every = [lowdim.explain(Y[at], few, permutations=0).r2["number"] for at in orders]
    found = lowdim.explain(Y[:6], few, strata=blocks, permutations=9999).p_value
    exact = np.mean(np.greater_equal(every, every[0] - 1e-9))
    assert found["number"] == pytest.approx(exact, abs=0.02)


def test_what_is_constant_within_strata_is_tested_among_them():
    subjects, arms = np.arange(18) // 3, np.array([0, 0, 0, 1, 1, 1.0])
    every = [
        lowdim.explain(Y[:18], np.array(order)[subjects], permutations=0).r2["x0"]
        for order in sorted(set(itertools.permutations(arms)))
    ]
    both = {"arm": arms[subjects], "noise": NOISE[:18]}
    found = lowdim.explain(Y[:18], both, strata=subjects, permutations=9999)
    exact = np.mean(np.greater_equal(every, every[0] - 1e-9))
    assert found.p_value["arm"] == pytest.approx(exact, abs=0.02)
    assert repr(found).endswith("whole strata: arm.")
    sites = np.repeat(range(4), [4, 8, 12, 16])
    with pytest.raises(ValueError, match="'depth' cannot be tested"):
        lowdim.explain(Y, {"depth": sites % 2}, strata=sites)


@pytest.mark.parametrize(
    ("strata", "cause"),
    [
        (np.arange(40), "block of its own"),
        ([None, *"ab" * 19, "a"], "strata is missing at row 0"),
        ([1, 2], "each of the 40 rows"),
        (VARIABLES, "only one"),
    ],
)
def test_bad_strata_are_named(strata, cause):
    with pytest.raises(ValueError, match=cause):
        lowdim.explain(Y, NOISE, strata=strata)
