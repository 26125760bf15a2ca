import tracemalloc

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg.lapack import dgejsv
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from support import assert_same_up_to_sign, cloud

import lowdim
from lowdim._core.numerics import eigen
from lowdim._methods.linear import principal_axes, scatter

FORMS = {
    "dense": np.asarray,
    "sparse": sparse.csr_array,
    "dask": lambda X: da.from_array(X, chunks=((3, 0, 1, len(X) - 4), -1)),
}


@pytest.fixture(params=["formed", "by products"])
def route(request, monkeypatch):
    if request.param == "by products":
        monkeypatch.setattr(scatter, "DENSE_SIDE", 0)
        monkeypatch.setattr(scatter, "SPARSE_SIDE", 0)


def test_iris_has_the_variances_that_r_finds():
    expected = [4.228241706, 0.2426707479, 0.07820950004, 0.02383509297]
    assert_allclose(lowdim.pca(load_iris().data, 4).explained_variance, expected, 1e-9)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(300, 110), (110, 300)])
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("scale", [True, False])
def test_every_route_equals_a_plain_svd(route, form, shape, center, scale):
    X = np.maximum(cloud(*shape), 0)
    X[:, 0] += 5
    A = X - center * X.mean(axis=0)
    A /= np.sqrt(np.sum(A**2, axis=0) / (len(A) - 1)) if scale else 1
    U, s, _ = np.linalg.svd(A, full_matrices=False)
    fit = lowdim.pca(FORMS[form](X), 3, center=center, scale=scale)
    assert_same_up_to_sign(fit, U[:, :3] * s[:3], 1e-6)
    assert_allclose(fit.explained_variance, s[:3] ** 2 / (len(A) - 1), 1e-10)
    assert_allclose(fit.explained_variance_ratio, s[:3] ** 2 / np.sum(s**2), 1e-10)
    assert_allclose((X - fit.mean) / fit.scale @ fit.components.T, fit, atol=1e-10)


@pytest.mark.parametrize("whiten", [False, True])
def test_agrees_with_scikit_learn_both_ways(whiten):
    X, new = cloud(), cloud(seed=1)
    fit, peer = lowdim.pca(X, 3, whiten=whiten), PCA(3, whiten=whiten).fit(X)
    assert_allclose(fit.components, peer.components_, atol=1e-10)
    assert_allclose(fit.transform(new), peer.transform(new), atol=1e-10)
    assert_allclose(fit.inverse_transform(fit), peer.inverse_transform(fit.embedding))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(200_000, 3), (20, 50)])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e9)])
def test_an_offset_changes_nothing(form, shape, dtype, offset):
    X = (cloud(*shape) + offset).astype(dtype)
    fit, plain = lowdim.pca(FORMS[form](X), 3), lowdim.pca(X - dtype(offset), 3)
    assert fit.embedding.dtype == fit.components.dtype == dtype
    assert_allclose(fit.explained_variance, plain.explained_variance, 1e-6)
    assert_allclose(fit, plain, atol=1e-5)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(300, 130), (130, 300), (40, 6)])
@pytest.mark.parametrize("step", [1e2, 1e5, 1e12])
def test_columns_in_very_different_units_keep_their_variances(route, form, shape, step):
    X = cloud(*shape) + cloud(shape[0], 1, seed=1)
    X[:, [4, 1, 2]] *= [step**2, step**2, step]
    A = X - X.mean(axis=0)
    # Jacobi's SVD is accurate for each singular value, however small.
    s, *_, work, _, _ = dgejsv(A if len(A) > A.shape[1] else A.T, joba=2)
    fit = lowdim.pca(FORMS[form](X), 6, whiten=True)
    expected = (s[:6] * work[0] / work[1]) ** 2 / (len(X) - 1)
    assert_allclose(fit.explained_variance, expected, 1e-6)
    assert_allclose(np.cov(fit.embedding.T), np.eye(6), atol=1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(300, 110), (110, 300), (9, 5)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_whitened_axes_beyond_the_rank_are_zero(route, form, shape, dtype):
    X = (cloud(shape[0], 2) @ cloud(2, shape[1], seed=1) + 100).astype(dtype)
    fit = lowdim.pca(FORMS[form](X), 4, whiten=True)
    assert_allclose(fit.embedding.var(axis=0, ddof=1), [1, 1, 0, 0], 1e-5)
    assert not fit.transform(X + 1)[:, 2:].any()
    assert_allclose(fit.components @ fit.components.T, np.eye(4), atol=1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(30, 3), (5, 30)])
def test_constant_columns_and_equal_rows(form, shape):
    X = np.full(shape, 0.1)
    flat = lowdim.pca(FORMS[form](X), scale=True, whiten=True)
    assert not flat.embedding.any() and not flat.explained_variance_ratio.any()
    assert lowdim.pca(FORMS[form](X), 0.5).shape == (len(X), 1)
    X[:, 1] = np.arange(len(X))
    assert_allclose(lowdim.pca(FORMS[form](X), scale=True).explained_variance, [1, 0])


@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize("share", [0.1, 0.9, 0.999])
def test_a_float_p_keeps_the_fewest_axes_with_that_share(form, share):
    X = cloud(400, 320)
    expected = PCA(share, svd_solver="full").fit(X).n_components_
    assert lowdim.pca(FORMS[form](X), share).shape[1] == expected


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_extreme_units_change_nothing(route, unit):
    X = cloud(200, 100)
    assert_allclose(lowdim.pca(X * unit).embedding / unit, lowdim.pca(X), atol=1e-6)


def awkward_float32(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 12)) @ rng.normal(size=(12, 500)) / 3
    X = np.maximum(X + rng.normal(size=X.shape) - 1, 0)
    if kind == "offset":
        X[:, ::2] += 3e4
    if kind == "units":
        X[:, :3] *= [1e3, 1e6, 1e-6]
    if kind == "steep":
        X += 300 * rng.normal(size=(1500, 2)) @ rng.normal(size=(2, 500))
    if kind == "repeated":  # 25 levels are equally common, and the rest rarer.
        X = np.eye(500)[np.r_[np.arange(1000) % 25, rng.integers(25, 500, 500)]]
    return (X * {"huge": 1e30, "tiny": 1e-30}.get(kind, 1)).astype(np.float32)


@pytest.mark.parametrize("form", ["dense", "by passes", "sparse", "sparse and wide"])
@pytest.mark.parametrize(
    "kind", ["plain", "offset", "units", "steep", "repeated", "huge", "tiny"]
)
def test_float32_rows_get_the_variances_of_float64(form, kind, monkeypatch):
    monkeypatch.setattr(principal_axes, "MANY_PRODUCTS", 0)
    monkeypatch.setattr(scatter, "DENSE_SIDE", 0 if form == "by passes" else 500)
    X = awkward_float32(kind)
    X = np.hstack([X, 0 * X, 0 * X])[::2] if "wide" in form else X
    A = X - X.mean(axis=0, dtype=float)
    expected = np.linalg.svd(A, compute_uv=False)[:30] ** 2 / (len(X) - 1)
    fit = lowdim.pca(sparse.csr_array(X) if "sparse" in form else X, 30)
    assert_allclose(fit.explained_variance, expected, 1e-5)
    whitened = fit.embedding / np.sqrt(expected)
    assert_allclose(np.cov(whitened.T), np.eye(30), atol=1e-3)
    cos2 = (A @ fit.components.T) ** 2 / np.sum(A**2, axis=1, keepdims=True)
    assert_allclose(fit.row_cos2, cos2, atol=1e-5)


@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_ordinary_float32_rows_need_no_second_solve(form, monkeypatch):
    solve, dtypes = eigen._lanczos, []

    def noted(operator, basis, *others):
        dtypes.append(basis.dtype)
        return solve(operator, basis, *others)

    monkeypatch.setattr(eigen, "_lanczos", noted)
    X = FORMS[form](np.tile(awkward_float32("plain"), (6, 1)))
    fits = [lowdim.pca(X, 20, scale=True, workers=count) for count in (1, 3)]
    assert dtypes == [np.float32] * 2
    assert_array_equal(*fits)


def test_wide_and_sparse_tables_take_little_memory():
    wide = cloud(40, 100_000)
    thin = sparse.random(
        20_000, 2_000, 1e-3, "csr", random_state=np.random.default_rng(0)
    )
    for X in (wide, thin):
        tracemalloc.start()
        lowdim.pca(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 30e6


def test_a_saved_fit_transforms_as_before(tmp_path):
    fit = lowdim.pca(cloud(), 2, scale=True, whiten=True)
    fit.save(tmp_path / "pca.npz")
    assert_array_equal(lowdim.load(tmp_path / "pca.npz").transform(cloud()), fit)


@pytest.mark.parametrize(
    ("p", "message"),
    [(6, "5 columns"), (0, "at least 1"), (1.0, "share"), (2.0, "pass an int")],
)
def test_a_bad_p_is_refused(p, message):
    with pytest.raises(ValueError, match=message):
        lowdim.pca(cloud(), p)


@pytest.mark.parametrize(
    "call",
    [
        lowdim.pca,
        lowdim.truncated_svd,
        lowdim.classical_mds,
        lambda X: lowdim.pca(X, sample_weight=[1, 2, 3]),
        lambda X: lowdim.select_features(X, [0, 0, 1]),
        lambda X: lowdim.feature_scores(X, cloud(3, 2)),
        lambda X: lowdim.rda(X, [1, 2, 4]),
    ],
)
@pytest.mark.parametrize("d", [2**24, 2**31 - 1])
def test_too_many_columns_for_the_memory_are_refused_at_once(call, d, monkeypatch):
    monkeypatch.setattr("lowdim._core.machine.available_memory", lambda: 2**31)
    X = sparse.csr_array(([1.0, 2, 3], ([0, 1, 2], [0, 5, d - 1])), shape=(3, d))
    with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB.*Drop the columns"):
        call(X)
