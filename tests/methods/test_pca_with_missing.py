import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares
from support import assert_same_up_to_sign, cloud

import lowdim


def sheet(n=200, d=12, noise=0.0, lost=0.2):
    """Rows near a flat of three dimensions, and the same with missing values."""
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n, 3)) * (3, 2, 1)) @ rng.normal(size=(3, d)) + 50
    X += noise * rng.normal(size=X.shape)
    return X, np.where(rng.random(X.shape) < lost, np.nan, X)


@pytest.mark.parametrize("options", [{}, {"scale": True, "whiten": True}], ids=str)
def test_without_missing_values_it_is_pca_and_still_takes_them_in_new_rows(options):
    X, holed = sheet(noise=0.01)
    fit = lowdim.pca(X, 3, missing="fit", **options)
    assert_allclose(fit, lowdim.pca(X, 3, **options))
    assert_allclose(fit.transform(holed), fit, atol=0.1)


@pytest.mark.parametrize(
    "options", [{}, {"scale": True}, {"whiten": True}, {"center": False}], ids=str
)
def test_a_table_of_low_rank_is_filled_exactly(options):
    X, holed = sheet()
    fit = lowdim.pca(holed, 3 + ("center" in options), missing="fit", **options)
    assert_allclose(fit.inverse_transform(fit), X, atol=1e-5)
    assert_allclose(fit.transform(holed[:9]), fit[:9], atol=1e-9)


def test_its_axes_and_variances_are_then_those_of_the_whole_table():
    X, holed = sheet()
    fit, expected = lowdim.pca(holed, 3, missing="fit"), lowdim.pca(X, 3)
    assert_same_up_to_sign(fit, expected, 1e-6)
    assert_allclose(fit.explained_variance, expected.explained_variance, 1e-6)
    assert lowdim.pca(holed, 0.999, missing="fit").shape == (200, 3)


def test_the_error_on_known_cells_is_near_the_least():
    _, holed = sheet(30, 8, noise=0.3, lost=0.15)
    fit, known = lowdim.pca(holed, 3, missing="fit"), ~np.isnan(holed)

    def misses(v):
        return (v[:90].reshape(30, 3) @ v[90:114].reshape(3, 8) + v[114:] - holed)[
            known
        ]

    ours = np.concatenate([fit.embedding.ravel(), fit.components.ravel(), fit.mean])
    assert np.sum(misses(ours) ** 2) < 1.02 * 2 * least_squares(misses, ours).cost


def test_a_row_with_few_cells_does_not_fly_off():
    X = cloud(300, 5)
    fit = lowdim.pca(X, 2, missing="fit")
    lone = np.where(np.eye(5), 2 * X.std(axis=0), np.nan)
    assert (np.abs(fit.transform(lone)) < 3 * fit.embedding.std(axis=0)).all()


def test_rows_and_columns_without_a_value_are_named():
    _, holed = sheet()
    with pytest.raises(ValueError, match="Row 4 of X is all NaN"):
        lowdim.pca(np.insert(holed, 4, np.nan, axis=0), missing="fit")
    with pytest.raises(ValueError, match="Column 4 of X is all NaN"):
        lowdim.pca(np.insert(holed, 4, np.nan, axis=1), missing="fit")


@pytest.mark.parametrize("p", [1, 2, 4, 7, 8])
def test_the_variances_are_near_the_whole_tables_at_any_p(p):
    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.normal(size=(8, 8)))[0]
    X = rng.normal(size=(1500, 8)) * (5, 4, 3, 2, 1, 1, 1, 1) @ turn
    fit = lowdim.pca(np.where(rng.random(X.shape) < 0.3, np.nan, X), p, missing="fit")
    whole = lowdim.pca(X, p)
    assert_allclose(fit.explained_variance[:3], whole.explained_variance[:3], 0.08)
    shares = fit.explained_variance_ratio, whole.explained_variance_ratio
    assert_allclose(*shares, atol=0.03)


def test_blocks_that_nothing_ties_together_are_refused():
    X = cloud(60, 8)
    X[:30, :4] = X[30:, 4:] = np.nan
    with pytest.raises(ValueError, match=r"nothing ties.*column 0 to column 4"):
        lowdim.pca(X, missing="fit")


def test_whole_weights_are_repeated_rows():
    (_, holed), counts = sheet(60, noise=0.3), np.arange(60) % 3
    options = {"missing": "fit", "scale": True, "rotate": "varimax"}
    fit = lowdim.pca(holed, 3, sample_weight=counts, **options)
    expected = lowdim.pca(holed.repeat(counts, axis=0), 3, **options)
    assert_allclose(fit.explained_variance, expected.explained_variance, 1e-6)
    assert_allclose(fit, expected.transform(holed), atol=1e-6)


def test_a_column_with_few_cells_does_not_fly_off():
    for seed in range(8):
        X = cloud(200, 12, seed) @ np.linalg.qr(cloud(12, 12))[0]
        X[4:, 0] = np.nan
        fit = lowdim.pca(X, 3, missing="fit")
        assert fit.inverse_transform(fit)[:, 0].std() < 2 * np.nanstd(X)
