"""Novelty of the models that keep no rows: along their axes, and on wide tables."""

import functools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from support import DATA, cloud

import lowdim

FITS = {
    "pca": lowdim.pca,
    "whitened": functools.partial(lowdim.pca, scale=True, whiten=True),
    "sparse": lambda X, p: lowdim.pca(csr_array(X), p),
    "truncated_svd": lowdim.truncated_svd,
    "classical_mds": lowdim.classical_mds,
    "correspondence_analysis": lowdim.correspondence_analysis,
    "nmf": functools.partial(lowdim.nmf, n_init=1, tol=1e-3),
    "lda": lambda X, p: lowdim.lda(X, np.arange(len(X)) % (p + 1)),
    "select_features": lambda X, p: lowdim.select_features(
        X, None, p, criterion="variance"
    ),
    "local_pca": lambda X, p: lowdim.local_pca(X, 2, p // 2, n_init=1),
    "autoencoder": functools.partial(lowdim.autoencoder, epochs=30),
}


@pytest.mark.parametrize("name", sorted(FITS.keys() - {"correspondence_analysis"}))
def test_a_row_far_along_an_axis_is_novel(name):
    X = cloud(300) + 15
    fit = FITS[name](X, 2)
    point = fit.embedding.mean(axis=0) + 1000 * fit[:, 0].std() * np.eye(
        1, fit.shape[1]
    )
    if name in ("local_pca", "autoencoder"):
        row = X.mean(axis=0) + 3000 * np.eye(1, 5)
    else:
        row = fit.inverse_transform(point)
    assert fit.novelty(row) > 100


def test_a_profile_far_along_an_axis_is_novel():
    shares = 0.5 + 0.01 * cloud(200, 1)
    fit = lowdim.correspondence_analysis(np.hstack([shares, 1 - shares]), 1)
    near, far = fit.novelty([[50, 50], [99, 1]])
    assert near < 0.5 and far > 5


def test_an_axis_beyond_the_rank_hides_nothing():
    X = cloud(100, 2) @ cloud(2, 4)
    fit = lowdim.pca(X, 4)
    assert np.all(fit.novelty(fit.mean + 0.01 * fit.components[2:]) > 100)
    assert np.mean(fit.novelty(cloud(500, 2, seed=1) @ cloud(2, 4)) > 1) < 0.15


def flagged(fit, n, d, p):
    """The share of new rows above 1, over tables whose spread falls off slowly."""
    shares = []
    for seed in range(3):
        X = np.random.default_rng(seed).normal(size=(n + 300, d))
        X = X * np.arange(1, d + 1) ** -0.3 + 6
        shares.append(np.mean(fit(X[:n], p).novelty(X[n:]) > 1))
    return np.mean(shares)


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize(("n", "d"), [(200, 200), (120, 600)])
def test_about_one_new_row_in_twenty_is_flagged_on_a_wide_table(name, n, d):
    assert 0.005 < flagged(FITS[name], n, d, 16) < 0.12


def test_so_it_is_with_all_the_axes_of_a_short_table():
    assert 0.005 < flagged(lowdim.pca, 100, 50, 50) < 0.12


@pytest.mark.parametrize("method", [lowdim.pca, lowdim.famd])
def test_rows_of_weight_zero_count_as_left_out(method):
    X, odd = cloud(400, 8), 50 * cloud(100, 8, seed=1)
    fit = method(np.vstack([odd, X]), sample_weight=np.arange(500) >= 100)
    assert np.all(fit.novelty(odd) > 1)
    assert_allclose(fit.novelty(odd), method(X).novelty(odd), rtol=1e-6)


def test_scaled_columns_that_are_nearly_empty_flag_no_more():
    rng = np.random.default_rng(0)
    rates = np.exp(rng.normal(-5, 2, 2000) + 0.3 * rng.normal(size=(2000, 1)))
    X = np.log1p(rng.poisson(rates))
    sparse, plain = (lowdim.pca(x[:1000], 20, scale=True) for x in (csr_array(X), X))
    assert 0.02 < np.mean(sparse.novelty(X[1000:]) > 1) < 0.075
    assert_allclose(sparse.novelty(X[1000:]), plain.novelty(X[1000:]), rtol=1e-5)


def test_an_older_model_still_scores_by_its_residual():
    old = lowdim.load(DATA / "format_2" / "pca.npz")
    on, off = old.inverse_transform([[1, 1]]), old.mean + 99 * np.eye(1, 4, 3)
    assert old.novelty(on) < 1e-9 and old.novelty(off) > 10


@pytest.mark.parametrize("name", FITS)
def test_a_result_is_complete_when_it_is_returned(name):
    X, new = cloud(40, 12) + 15, cloud(9, 12, seed=1) + 15
    expected, fit = FITS[name](X, 2).novelty(new), FITS[name](X, 2)
    row = X[7].tobytes()
    assert vars(fit._novelty).keys() == fit._novelty.__dataclass_fields__.keys()
    X[:] = fit.embedding[:] = 1
    stored = pickle.dumps(fit)
    assert row not in stored
    for copy in (fit, pickle.loads(stored)):
        assert_array_equal(copy.novelty(new), expected)
