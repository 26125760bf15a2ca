import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares
from support import assert_same_up_to_sign, cloud

import lowdim


def sheet(n=200, d=12, noise=0.0, lost=0.2):
    """Rows near a flat of three dimensions, and the same with gaps."""
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n, 3)) * (3, 2, 1)) @ rng.normal(size=(3, d)) + 50
    X += noise * rng.normal(size=X.shape)
    return X, np.where(rng.random(X.shape) < lost, np.nan, X)


@pytest.mark.parametrize("options", [{}, {"scale": True, "whiten": True}], ids=str)
def test_without_gaps_it_is_pca_and_still_takes_them_in_new_rows(options):
    X, gappy = sheet(noise=0.01)
    fit = lowdim.pca(X, 3, missing="fit", **options)
    assert_allclose(fit, lowdim.pca(X, 3, **options))
    assert_allclose(fit.transform(gappy), fit, atol=0.1)


@pytest.mark.parametrize(
    "options", [{}, {"scale": True}, {"whiten": True}, {"center": False}], ids=str
)
def test_a_table_of_low_rank_is_filled_exactly(options):
    X, gappy = sheet()
    fit = lowdim.pca(gappy, 3 + ("center" in options), missing="fit", **options)
    assert_allclose(fit.inverse_transform(fit), X, atol=1e-5)
    assert_allclose(fit.transform(gappy[:9]), fit[:9], atol=1e-9)


def test_its_axes_and_variances_are_then_those_of_the_whole_table():
    X, gappy = sheet()
    fit, expected = lowdim.pca(gappy, 3, missing="fit"), lowdim.pca(X, 3)
    assert_same_up_to_sign(fit, expected, 1e-6)
    assert_allclose(fit.explained_variance, expected.explained_variance, 1e-6)
    assert lowdim.pca(gappy, 0.999, missing="fit").shape == (200, 3)


def test_the_error_on_known_cells_is_near_the_least():
    _, gappy = sheet(30, 8, noise=0.3, lost=0.15)
    fit, known = lowdim.pca(gappy, 3, missing="fit"), ~np.isnan(gappy)

    def misses(v):
        return (v[:90].reshape(30, 3) @ v[90:114].reshape(3, 8) + v[114:] - gappy)[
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
    _, gappy = sheet()
    with pytest.raises(ValueError, match="Row 4 of X is all NaN"):
        lowdim.pca(np.insert(gappy, 4, np.nan, axis=0), missing="fit")
    with pytest.raises(ValueError, match="Column 4 of X is all NaN"):
        lowdim.pca(np.insert(gappy, 4, np.nan, axis=1), missing="fit")
