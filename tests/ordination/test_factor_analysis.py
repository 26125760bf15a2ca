"""mca and famd. The fixed values are from R's FactoMineR."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same_up_to_sign, cloud, read_csv

import lowdim

ENV = read_csv("dune_env")
TABLES = {
    lowdim.mca: ENV[["Moisture", "Management", "Use"]],
    lowdim.famd: ENV[["A1", "Management", "Use"]],
}
every = pytest.mark.parametrize("method", TABLES)


def figures(fit, side, label):
    """On the first axis: the contribution and cos²."""
    fields = f"{side}_contributions", f"{side}_cos2"
    return [fit.to_frame(field).axis1[label] for field in fields]


def test_mca_has_factominers_figures():
    fit = lowdim.mca(TABLES[lowdim.mca])
    assert_allclose(fit.eigenvalues, [0.5771930737, 0.5204787915])
    assert_allclose(fit.summary().share, [0.2164474026, 0.1951795468])
    assert_allclose(figures(fit, "row", 1), [0.0756314774, 0.4602844836])
    expected = [0.001183459863, 0.002410887657]
    assert_allclose(figures(fit, "column", "Management=BF"), expected)


def test_famd_has_factominers_figures():
    fit = lowdim.famd(TABLES[lowdim.famd])
    assert_allclose(fit.eigenvalues, [1.637507025, 1.449400087])
    assert_allclose(fit.summary().share, [0.2729178375, 0.2415666812])
    assert_allclose(figures(fit, "row", 1), [0.0845368001, 0.5810459726])
    assert_allclose(figures(fit, "column", "A1"), [0.03523629372, 0.05769967851])
    expected = [0.01206212729, 0.03505412593]
    assert_allclose(figures(fit, "column", "Management=BF"), expected)
    columns, places = fit.to_frame("column_embedding"), fit.to_frame()
    assert_allclose(columns[1:5], places.groupby(ENV.Management).mean())
    assert_allclose(columns.loc["A1"], places.corrwith(ENV.A1))


def answers(n, d, levels):
    scores = cloud(n, 2) @ cloud(2, d, seed=1) + np.random.default_rng(2).random((n, d))
    codes = scores.argsort(axis=0).argsort(axis=0) * levels // n
    return pd.DataFrame(codes).add_prefix("q").astype("category")


@pytest.mark.parametrize("levels", [3, 130])
def test_mca_is_the_correspondence_analysis_of_the_indicators(levels):
    X = answers(600, 5, levels).mask(np.eye(600, 5, dtype=bool))
    indicators = pd.get_dummies(X, prefix_sep="=", dummy_na=True)
    fit, expected = lowdim.mca(X), lowdim.correspondence_analysis(indicators)
    assert_same_up_to_sign(
        np.vstack([fit, fit.column_embedding]),
        np.vstack([expected, expected.column_embedding]),
        1e-6,
    )
    assert_allclose(fit.column_cos2, expected.column_cos2, atol=1e-7)
    assert fit.to_frame("column_embedding").index[[0, -1]].tolist() == [
        "q0=0",
        "q4=NaN",
    ]


@pytest.mark.parametrize("levels", [3, 130])
def test_a_levels_cos2_is_of_its_centroids_distance(levels):
    X = answers(600, 5, levels).assign(size=cloud(600, 1))
    indicators = pd.get_dummies(X.iloc[:, :5]).astype(float)
    size = X["size"] / X["size"].std(ddof=0)
    Z = (indicators / np.sqrt(indicators.mean())).assign(size=size)
    squares = np.sum((Z - Z.mean()).groupby(X.q0, observed=True).mean() ** 2, axis=1)
    fit = lowdim.famd(X)
    expected = fit.column_embedding[:levels] ** 2 / squares.to_numpy()[:, None]
    assert_allclose(fit.column_cos2[:levels], expected)


def test_famd_of_one_kind_of_column_is_pca_or_mca():
    X = cloud(50) + 1e6
    fit, expected = lowdim.famd(X), lowdim.pca(X, scale=True)
    assert_same_up_to_sign(fit, expected.embedding * np.sqrt(50 / 49))
    assert_allclose(fit.inverse_transform(fit), expected.inverse_transform(expected))
    X = answers(50, 4, 3)
    assert_same_up_to_sign(lowdim.famd(X), 2 * lowdim.mca(X).embedding)
    with pytest.raises(ValueError, match="no features to map back"):
        lowdim.famd(X).inverse_transform([[0, 0]])


@every
def test_whole_weights_give_what_repeating_the_rows_would(method):
    X = TABLES[method]
    counts = (np.arange(20) % 3 + 1) * (ENV.Management != "BF")
    fit, expected = (
        method(X, sample_weight=counts),
        method(X.loc[X.index.repeat(counts)]),
    )
    pd.testing.assert_frame_equal(fit.summary(), expected.summary())
    pd.testing.assert_frame_equal(
        fit.to_frame("column_cos2"), expected.to_frame("column_cos2")
    )
    with pytest.warns(lowdim.DataWarning, match="never saw"):
        assert_allclose(fit, expected.transform(X), atol=1e-9)


@every
def test_every_form_of_the_table_gives_the_same(method, tmp_path):
    X = TABLES[method]
    expected = method(X)
    expected.save(tmp_path / "fit")
    uses = pd.CategoricalDtype(["Pasture", "Lawn", "Haypastu", "Hayfield"], True)
    for form in (
        X.astype({"Use": uses}),
        X.iloc[:, ::-1],
        pl.DataFrame(X.to_dict("list")),
        X.to_numpy(),
        X.assign(same="one"),
    ):
        fit = method(form)
        assert_same_up_to_sign(fit.embedding / fit[0], expected.embedding / expected[0])
        assert_allclose(lowdim.load(tmp_path / "fit").transform(form), expected)


def test_an_unseen_level_is_left_out_with_a_warning_and_is_novel():
    X = TABLES[lowdim.mca]
    fit, row = lowdim.mca(X), X[:1].assign(Use="Lawn")
    with pytest.warns(lowdim.DataWarning, match="never saw.*row 0, column 'Use'"):
        place, novelty = fit.transform(row), fit.novelty(row)
    levels = fit.to_frame("column_embedding").loc[["Moisture=1", "Management=SF"]]
    assert_allclose(place[0], levels.mean() / np.sqrt(fit.eigenvalues))
    assert novelty > 1.5


@every
def test_novelty_flags_about_one_new_row_in_twenty(method):
    X = answers(1500, 12, 4)
    assert 0.01 < np.mean(method(X[:500], 4).novelty(X[500:]) > 1) < 0.1


def test_a_missing_number_is_at_its_mean_with_a_warning():
    X = TABLES[lowdim.famd].assign(A1=ENV.A1.where(ENV.index > 2))
    with pytest.warns(lowdim.DataWarning, match="lacks 2 of its numbers.*'A1'"):
        fit = lowdim.famd(X)
    assert_allclose(fit, lowdim.famd(X.fillna({"A1": X.A1.mean()})))


def test_booleans_and_dates_name_their_levels():
    X = pd.DataFrame(
        {"yes": [True, False] * 2, "on": pd.to_datetime(["2020-03-01"] * 4)}
    )
    names = lowdim.mca(X, 1).to_frame("column_embedding").index
    assert list(names) == ["yes=False", "yes=True", "on=2020-03-01"]


def test_a_column_of_names_is_doubted():
    with pytest.warns(lowdim.DataWarning, match="'site' of X has 20 levels"):
        lowdim.famd(ENV.assign(site=[f"site {at}" for at in ENV.index]))


def test_many_levels_need_no_dense_table():
    X = answers(20_000, 4, 1000)
    tracemalloc.start()
    lowdim.mca(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 4000  # A byte for each indicator.


def test_a_biplot_has_arrows_for_numbers_and_places_for_levels():
    fit = lowdim.famd(TABLES[lowdim.famd])
    ax = lowdim.plot.biplot(fit, ax=Figure().subplots())
    crosses = [line.get_xydata()[0] for line in ax.lines if line.get_marker() == "+"]
    assert_array_equal(crosses, fit.column_embedding[1:])
    assert sum(hasattr(text, "xy") for text in ax.texts) == 1


@every
def test_a_rows_place_depends_on_nothing_else_and_is_saved(method, tmp_path):
    X = answers(9000, 6, 4).mask(np.eye(9000, 6, dtype=bool))
    fit = method(X, 3, workers=1)
    assert_array_equal(method(X, 3, workers=4), fit)
    assert_array_equal(fit.embedding.max(axis=0), np.abs(fit).max(axis=0))
    fit.save(tmp_path / "fit")
    for copy in (lowdim.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        assert repr(copy).startswith(f"<{method.__name__}: 9,000 rows")
        assert_array_equal(copy.column_cos2, fit.column_cos2)
        assert_allclose(copy.transform(X.iloc[:, ::-1]), fit, atol=1e-12)
        assert_allclose(copy.transform(X[7:8]), fit[7:8], atol=1e-12)
        assert copy.transform(X[:0]).shape == (0, 3)


@every
def test_bad_arguments_are_named(method):
    X = TABLES[method]
    with pytest.raises(ValueError, match="levels and numbers, so p must be at most"):
        method(X, 12)
    with pytest.raises(TypeError, match=r"X\.compute"):
        method(da.ones((9, 3)))
    with pytest.raises(ValueError, match="'Use'"):
        method(X).transform(X.drop(columns="Use"))
