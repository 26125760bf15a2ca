"""Eigenvalues, contributions, cos², weights and rotation. Fixed values are from R."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from support import DATA, cloud, read_csv

import lowdim

SWISS = read_csv("swiss")
FORMS = [np.asarray, csr_array, lambda X: da.from_array(X, (25, X.shape[1]))]


@pytest.mark.parametrize(
    ("weights", "eigenvalues", "shares", "first_row"),
    [
        (
            None,
            [2.633500775, 1.072234045],
            [0.5267001550, 0.2144468089],
            [0.0072792100, 0.2591704835],
        ),
        (
            np.arange(1, 48),
            [2.792142287, 1.052121572],
            [0.5584284573, 0.2104243144],
            [0.0002535793, 0.2237793730],
        ),
    ],
)
def test_swiss_has_factominers_figures(weights, eigenvalues, shares, first_row):
    fit = lowdim.pca(SWISS, scale=True, sample_weight=weights)
    table = fit.summary()
    assert list(table.index) == ["axis1", "axis2"]
    assert_allclose(table.eigenvalue, eigenvalues)
    assert_allclose(table.share, shares)
    assert_allclose(table.cumulative, np.cumsum(shares))
    found = [fit.to_frame(f"row_{name}") for name in ("contributions", "cos2")]
    assert_allclose([each.axis1[SWISS.index[0]] for each in found], first_row, 1e-6)


def test_columns_have_factominers_figures():
    fit = lowdim.pca(SWISS, scale=True)
    found = [fit.to_frame(f"column_{name}") for name in ("contributions", "cos2")]
    expected = [0.2745388163, 0.7229981855]
    assert_allclose([each.axis1["Agriculture"] for each in found], expected)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": True, "whiten": True},
        {"center": False},
        {"sample_weight": np.linspace(0.1, 2, 70), "scale": True},
    ],
    ids=list,
)
@pytest.mark.parametrize("d", [5, 60])
def test_all_axes_together_hold_everything(form, options, d):
    X = cloud(70, d) * (cloud(70, d, seed=1) > 0) + 1000 * (np.arange(d) == 2)
    fit = lowdim.pca(form(X), d, **options)
    for shares in (fit.row_cos2.T, fit.column_cos2.T):
        assert_allclose(shares.sum(axis=0), 1, 1e-6)
    for shares in (fit.row_contributions, fit.column_contributions):
        assert_allclose(shares.sum(axis=0), 1)


@pytest.mark.parametrize("form", FORMS[:2])
def test_correspondence_analysis_has_factominers_figures(form):
    fit = lowdim.correspondence_analysis(form(read_csv("dune").to_numpy()))
    rows, columns = (
        (
            getattr(fit, f"{side}_contributions")[0, 0],
            getattr(fit, f"{side}_cos2")[0, 0],
        )
        for side in ("row", "column")
    )
    assert_allclose(
        [*rows, *columns],
        [0.01731190683, 0.11546608313, 0.0359749496, 0.38031414619],
        1e-6,
    )
    assert_allclose(fit.summary().eigenvalue, [0.5360051228, 0.4001436192])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("d", [6, 520])
@pytest.mark.parametrize(
    "options", [{"p": 0.6}, {"scale": True, "whiten": True}, {"center": False}], ids=str
)
def test_whole_weights_give_what_repeating_the_rows_would(form, d, options):
    X, counts = np.maximum(cloud(50, d), 0), np.arange(50) % 4
    fit = lowdim.pca(form(X), sample_weight=counts, **options)
    expected = lowdim.pca(X.repeat(counts, axis=0), **options)
    assert_allclose(fit, expected.transform(X), atol=1e-6)
    pd.testing.assert_frame_equal(fit.summary(), expected.summary())
    assert_allclose(fit.column_cos2, expected.column_cos2, atol=1e-7)


def test_of_other_weights_only_the_proportions_matter():
    X, weights = cloud() + 1e9, np.linspace(0.5, 3, 60)
    expected = np.linalg.eigvalsh(np.cov(X.T - 1e9, aweights=weights))[:-3:-1]
    for size in (1, 1e-200, 1 / weights.sum(), 1e200):
        fit = lowdim.pca(X, sample_weight=weights * size)
        assert_allclose(fit.explained_variance, expected, 1e-6)


def test_weights_are_paired_by_label():
    weights = pd.Series(np.arange(1, 48), SWISS.index)
    expected = lowdim.pca(SWISS, sample_weight=weights.to_numpy())
    assert_array_equal(lowdim.pca(SWISS, sample_weight=weights[::-1]), expected)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([-1] + [1] * 59, "-1.0 at row 0"),
        ([1] * 59 + [np.nan], "nan at row 59"),
        ([np.inf] * 60, "infinite"),
        ([0] * 60, "zero for all"),
        ([1, 2], "each of the 60 rows"),
        (["heavy"] * 60, "must hold numbers"),
    ],
)
def test_bad_weights_are_named(weights, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        lowdim.pca(cloud(), sample_weight=weights)


@pytest.mark.parametrize("whiten", [False, True])
def test_varimax_is_rs(whiten):
    plain = lowdim.pca(SWISS, scale=True)
    fit = lowdim.pca(SWISS, scale=True, rotate="varimax", whiten=whiten)
    assert_allclose(np.sum(fit.loadings**2, axis=1), [2.542868468, 1.162866352])
    correlations = np.corrcoef(fit.embedding.T, SWISS.T)
    assert_allclose(fit.to_frame("loadings"), correlations[2:, :2])
    variances = np.ones(2) if whiten else fit.explained_variance
    assert_allclose(np.cov(fit.embedding.T), np.diag(variances), atol=1e-12)
    assert_allclose(fit.inverse_transform(fit), plain.inverse_transform(plain))


def test_varimax_finds_blocks_of_columns_and_leaves_empty_axes():
    blocks = np.kron(np.eye(3), np.ones(2))
    X = np.column_stack([cloud(500, 3) / [3, 1, 0.3] @ blocks, np.ones(500)])
    fit = lowdim.pca(X, 4, scale=True, rotate="varimax")
    assert_array_equal(np.sum(fit.loadings > 0.95, axis=1), [2, 2, 2, 0])
    assert_allclose(fit.inverse_transform(fit), X, atol=1e-9)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("factors", [1, 3, 20])
def test_parallel_analysis_counts_the_factors(form, factors):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, factors)).repeat(4, axis=1)
    X = np.maximum(X + 0.4 * rng.normal(size=X.shape), 0)
    assert lowdim.pca(form(X), "auto", scale=True).shape == (400, factors)


def test_parallel_analysis_keeps_one_axis_of_noise_and_takes_weights_and_nan():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2)).repeat(4, axis=1) + rng.normal(size=(300, 8))
    assert lowdim.pca(np.linalg.qr(X)[0], "auto").shape[1] == 1
    holed = np.where(rng.random(X.shape) < 0.1, np.nan, X)
    assert lowdim.pca(holed, "auto", missing="fit").shape[1] == 2
    X[100:, 4:] = rng.normal(size=(200, 4))
    weights = np.arange(300) >= 100
    assert lowdim.pca(X, "auto", scale=True, sample_weight=weights).shape[1] == 1


def test_a_model_without_the_distances_asks_for_a_refit():
    old = lowdim.load(DATA / "format_2" / "pca.npz")
    assert old.summary().shape == (2, 3)
    with pytest.raises(ValueError, match="Refit"):
        old.to_frame("row_cos2")


def test_a_wrong_field_is_told_all_the_right_ones():
    with pytest.raises(ValueError, match=r"'components'.*'row_cos2'.*'loadings'"):
        lowdim.pca(SWISS).to_frame("cos2")


def test_varimax_on_two_axes_reaches_the_best_angle():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(2000, 2)) @ [[1, 0.3], [0, 0.95]]).repeat(5, axis=1)
    X += 0.3 * rng.normal(size=X.shape)
    loadings = lowdim.pca(X, 2, scale=True, rotate="varimax").loadings
    assert_allclose(np.sort(loadings, axis=0).mean(axis=1), [0.13, 0.95], atol=0.03)


def test_uneven_weights_add_no_axes_to_noise():
    rng = np.random.default_rng(0)
    noise, weights = rng.normal(size=(500, 20)), rng.integers(100, 300, 500)
    signal = noise + rng.normal(size=(500, 2)).repeat(10, axis=1)
    for w in (weights, weights * 10**6, weights / 7, np.exp(2 * rng.normal(size=500))):
        for X, p in ((noise, 1), (signal, 2)):
            assert lowdim.pca(X, "auto", scale=True, sample_weight=w).shape[1] == p
