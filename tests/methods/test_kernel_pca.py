import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsRegressor
from support import assert_same_up_to_sign, cloud

import lowdim

NAMED = {"gaussian": "rbf", "polynomial": "poly", "linear": "linear"}


def laplacian(a, b):
    return np.exp(-np.abs(a - b).sum() / 5)


def test_the_open_box_has_the_lectures_eigenvalues():
    fit = lowdim.kernel_pca(lowdim.datasets.open_box().data, 4, gamma=0.2378)
    assert_allclose(fit.eigenvalues, [0.138, 0.136, 0.099, 0.029], atol=0.002)
    assert_allclose(np.mean(fit.embedding**2, axis=0), fit.eigenvalues)


@pytest.mark.parametrize("kernel", NAMED)
@pytest.mark.parametrize(("n", "d"), [(30, 4), (500, 6), (400, 70)])
def test_fit_and_transform_agree_with_scikit_learn(kernel, n, d):
    X, new = cloud(n, d), cloud(9, d, seed=1)
    options = {"gamma": 0.1 / d, "degree": 2, "coef0": 0.5}
    fit = lowdim.kernel_pca(X, 3, kernel=kernel, **options)
    peer = KernelPCA(3, kernel=NAMED[kernel], eigen_solver="dense", **options).fit(X)
    assert_allclose(fit.eigenvalues * n, peer.eigenvalues_)
    assert_same_up_to_sign(
        np.vstack([fit, fit.transform(new)]), peer.transform(np.vstack([X, new])), 1e-6
    )
    assert_allclose(fit.transform(X), fit, atol=1e-7)
    assert_allclose(fit.transform(new[:1]), fit.transform(new)[:1], atol=1e-12)


@pytest.mark.parametrize("landmarks", [None, 40])
def test_a_matrix_and_a_function_give_the_named_kernels_map(landmarks):
    X, new = cloud(90), cloud(5, seed=1)
    named = lowdim.kernel_pca(X, gamma=0.05, landmarks=landmarks)
    given = lowdim.kernel_pca(
        rbf_kernel(X, gamma=0.05), kernel="precomputed", landmarks=landmarks
    )
    called = lowdim.kernel_pca(
        X, kernel=lambda a, b: np.exp(-0.05 * (a - b) @ (a - b)), landmarks=landmarks
    )
    for fit, rows in ((given, rbf_kernel(new, X, gamma=0.05)), (called, new)):
        assert_allclose(fit, named, atol=1e-8)
        assert_allclose(fit.transform(rows), named.transform(new), atol=1e-8)


@pytest.mark.parametrize("kernel", ["gaussian", "polynomial"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_the_default_gamma_follows_the_unit(kernel, dtype, unit):
    X = cloud(100)
    fit = lowdim.kernel_pca((X * unit).astype(dtype), kernel=kernel)
    assert fit.embedding.dtype == fit.eigenvalues.dtype == dtype
    assert_allclose(fit, lowdim.kernel_pca(X, kernel=kernel), atol=1e-4)


@pytest.mark.parametrize("d", [3, 60])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1.7e9)])
def test_an_offset_changes_nothing(d, dtype, offset):
    X = (cloud(200, d) + offset).astype(dtype)
    assert_allclose(lowdim.kernel_pca(X), lowdim.kernel_pca(X - offset), atol=1e-5)


def test_float32_resolves_a_nearly_flat_kernel():
    X = cloud(200).astype(np.float32)
    fit = lowdim.kernel_pca(X, gamma=1e-8)
    assert_same_up_to_sign(fit.embedding / np.sqrt(2e-8), lowdim.pca(X), 1e-4)


def test_far_apart_islands_keep_their_inner_distances():
    X = cloud(30, 64) + 1e8 * np.repeat(cloud(10, 64, seed=1), 3, axis=0)
    K = np.exp(-0.003 * lowdim.distances(X) ** 2)
    expected = lowdim.kernel_pca(K, 3, kernel="precomputed").eigenvalues
    assert_allclose(lowdim.kernel_pca(X, 3, gamma=0.003).eigenvalues, expected, 1e-6)


@pytest.mark.parametrize("kernel", NAMED)
@pytest.mark.parametrize(("copies", "rank"), [((9, 9, 9), 2), ((200, 0, 0), 0)])
def test_axes_beyond_the_rank_are_zero(kernel, copies, rank):
    X = np.repeat(cloud(3), copies, axis=0)
    with pytest.warns(lowdim.DataWarning, match=f"Only {rank} of the 4"):
        fit = lowdim.kernel_pca(X, 4, kernel=kernel)
    assert not fit[:, rank:].any()
    assert not fit.transform(cloud(5, seed=1))[:, rank:].any()
    assert_allclose(fit.inverse_transform(fit), X, atol=1e-6)


def test_the_inverse_returns_to_data_centred_at_10():
    X, new = np.split(np.random.default_rng(0).uniform(9, 11, (650, 2)), [600])
    fit = lowdim.kernel_pca(X, 3)
    back = fit.inverse_transform(fit.transform(new))
    assert_allclose(back.mean(axis=0), new.mean(axis=0), atol=0.02)
    assert np.median(np.linalg.norm(back - new, axis=1)) < 0.05


def test_landmarks_estimate_the_exact_map():
    X = cloud(2000)
    exact, fit = lowdim.kernel_pca(X), lowdim.kernel_pca(X, landmarks=500)
    assert exact.exact and exact.landmarks is None
    assert not fit.exact and len(fit.landmarks) == 500 and "~" in repr(fit)
    assert_allclose(fit.eigenvalues, exact.eigenvalues, rtol=0.1)
    assert abs(np.corrcoef(fit[:, 0], exact[:, 0])[0, 1]) > 0.99
    assert_allclose(fit.transform(X), fit, atol=1e-10)


@pytest.mark.parametrize("d", [5, 64])
@pytest.mark.parametrize("landmarks", [None, 700])
def test_workers_change_no_bit(d, landmarks):
    X = cloud(1600, d)
    one, many = (lowdim.kernel_pca(X, landmarks=landmarks, workers=w) for w in (1, 8))
    assert_array_equal(one, many)
    assert_array_equal(one.transform(X, workers=1), one.transform(X, workers=8))


@pytest.mark.parametrize("kernel", [*NAMED, "precomputed"])
def test_a_saved_fit_places_rows_alike(kernel, tmp_path):
    X = rbf_kernel(cloud()) if kernel == "precomputed" else cloud()
    fit, new = lowdim.kernel_pca(X, kernel=kernel), X[:4].copy()
    expected = fit.transform(new)
    X[:] = 0
    fit.save(tmp_path / "fit.npz")
    for copy in (
        fit,
        lowdim.load(tmp_path / "fit.npz"),
        pickle.loads(pickle.dumps(fit)),
    ):
        assert_array_equal(copy.transform(new), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "radial"}, "one of 'gaussian'"),
        ({"gamma": 0}, "gamma must be"),
        ({"degree": 2.5}, "whole number"),
        ({"coef0": np.nan}, "coef0 must be finite"),
        ({"kernel": "polynomial", "gamma": 1e60}, "overflows"),
        ({"kernel": "precomputed"}, "must be a square matrix"),
        ({"kernel": lambda a, b: np.nan}, "gave nan"),
        ({"kernel": lambda a, b: a * b}, "one real number"),
        ({"kernel": lambda a, b: a[0] * b[1]}, "not symmetric"),
    ],
)
def test_bad_kernels_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lowdim.kernel_pca(cloud(), **options)


def test_an_exact_fit_beyond_memory_is_refused():
    with pytest.raises(MemoryError, match="landmarks"):
        lowdim.kernel_pca(cloud(1_000_000, 1), landmarks=None)


def test_a_function_cannot_be_saved(tmp_path):
    with pytest.raises((ValueError, TypeError), match="callable"):
        lowdim.kernel_pca(cloud(20), kernel=laplacian).save(tmp_path / "fit.npz")


def test_the_inverse_of_a_folded_map_is_as_good_as_a_regression():
    train, new = np.split(load_digits().data[:1200], [800])
    fit = lowdim.kernel_pca(train)
    Y = fit.transform(new)
    regressed = KNeighborsRegressor(5).fit(fit.embedding, train).predict(Y)
    ours, theirs = (
        np.mean((B - new) ** 2) for B in (fit.inverse_transform(Y), regressed)
    )
    assert ours < theirs


def test_the_inverse_of_an_unfolded_map_is_not_smoothed():
    X = cloud(200, 2)
    fit = lowdim.kernel_pca(X, kernel="polynomial", degree=1)
    np.testing.assert_allclose(fit.inverse_transform(fit), X, atol=1e-8)


@pytest.mark.parametrize(
    ("theirs", "ours"), [("rbf", "gaussian"), ("poly", "polynomial")]
)
def test_scikit_learns_names_for_kernels(theirs, ours):
    X = lowdim.datasets.open_box().data[::5]
    assert np.array_equal(
        *(lowdim.kernel_pca(X, kernel=name) for name in (theirs, ours))
    )
