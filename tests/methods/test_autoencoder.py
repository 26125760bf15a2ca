import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from support import assert_same_up_to_sign, cloud

import lowdim
from lowdim._graph.landmarks import sampling


def helix(n=200):
    t = np.linspace(0, 5, n)
    return np.column_stack([np.cos(t), np.sin(t), t / 5])


def mse(model, X):
    return np.mean((model.inverse_transform(model.transform(X)) - X) ** 2)


def pca_mse(X, p):
    return mse(PCA(p, svd_solver="full").fit(X), X)


def test_digits_beat_a_tuned_perceptron():
    X = load_digits().data / 16
    fit = lowdim.autoencoder(X)
    assert fit.mse <= 0.0291
    assert_allclose(fit.mse, mse(fit, X))


@pytest.mark.parametrize("rng", range(4))
def test_a_helix_is_unwound_in_order(rng):
    X = helix(400)
    fit = lowdim.autoencoder(X[::2], 1, rng=rng)
    assert mse(fit, X) < 0.01 * pca_mse(X, 1)
    assert len(set(np.sign(np.diff(fit.transform(X)[:, 0])))) == 1


def test_a_curve_among_many_columns_is_found():
    X = helix() @ cloud(3, 1000) + 0.01 * cloud(200, 1000, seed=1)
    fit = lowdim.autoencoder(X, 1)
    assert fit.mse < 0.02 * pca_mse(X, 1)
    assert_allclose(fit.mse, mse(fit, X))


def test_the_open_box_is_restored_far_better_than_by_pca():
    X = lowdim.datasets.open_box().data
    assert lowdim.autoencoder(X).mse < 0.1 * pca_mse(X, 2)


def test_a_hundred_digits_are_not_just_learnt_by_heart():
    X = load_digits().data[:200]
    assert mse(lowdim.autoencoder(X[::2]), X[1::2]) < mse(PCA(2).fit(X[::2]), X[1::2])


@pytest.mark.parametrize("options", [{}, {"epochs": 1}, {"hidden": 3}])
@pytest.mark.parametrize("p", [1, 3])
def test_it_never_ends_worse_than_pca(options, p):
    heavy = np.random.default_rng(0).standard_cauchy((300, 6))
    for X in (cloud(2000, 4), heavy, cloud(5, 40), cloud() * [1e4, 1e2, 1, 1, 1]):
        fit = lowdim.autoencoder(X, p, **options)
        assert fit.mse <= pca_mse(X, p) * (1 + 1e-9)
        assert_allclose(fit.mse, mse(fit, X))


@pytest.mark.parametrize("p", [2, 3])
def test_a_flat_table_gives_pca_itself_even_far_away(p):
    X = cloud(50, 2) @ cloud(2, 6) + 5
    fit = lowdim.autoencoder(X, p)
    assert fit.mse < 1e-25
    assert_same_up_to_sign(fit, PCA(p).fit_transform(X))
    far = 1e6 * (X - 5) + 5
    assert_allclose(fit.inverse_transform(fit.transform(far)), far, atol=1e-5)


def test_the_map_is_centred_and_on_its_principal_axes():
    Y = lowdim.autoencoder(cloud(200, 6) ** 2, 3).embedding
    variances = np.sort(Y.var(axis=0))[::-1]
    assert_allclose(Y.T @ Y / len(Y), np.diag(variances), atol=1e-9 * variances[0])


def test_more_units_and_more_epochs_lower_the_error():
    X = lowdim.datasets.open_box().data
    errors = [
        lowdim.autoencoder(X, hidden=hidden, epochs=epochs).mse
        for hidden, epochs in ((4, 100), (20, 100), (20, 1000))
    ]
    assert errors[0] > 1.5 * errors[1] > 2.25 * errors[2]


@pytest.mark.parametrize("form", [np.asarray, lambda X: da.from_array(X, (700, -1))])
def test_a_tall_table_is_learnt_from_a_sample_and_measured_in_full(form, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_TRAINING_ROWS", 300)
    X = helix(3000)
    fit = lowdim.autoencoder(form(X), 1)
    assert fit.mse < 0.01 * pca_mse(X, 1)
    assert_allclose(fit.mse, mse(fit, X))


@pytest.mark.parametrize(
    ("hidden", "error", "message"),
    [
        (1, ValueError, "hidden must be at least 2"),
        ((8, 8), TypeError, "hidden must be a whole number"),
        (10**9, MemoryError, "Lower hidden"),
    ],
)
def test_a_bad_hidden_is_refused(hidden, error, message):
    with pytest.raises(error, match=message):
        lowdim.autoencoder(cloud(), hidden=hidden)
