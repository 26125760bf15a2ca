"""Sparse rows give what their dense copy gives, and are never made dense as a whole."""

import pickle
import tracemalloc

import numpy as np
import pytest
from catalogue import assert_close, every, taking
from scipy import sparse

import lowdim

METRICS = ["euclidean", "cosine", "manhattan", "jaccard", "braycurtis"]


def amounts(n, seed=0):
    """Rows along a gradient, on which each column has its own range."""
    rng = np.random.default_rng(seed)
    where, breadth = rng.random((n, 1, 2)), np.random.default_rng(9).random((150, 3))
    near = np.linalg.norm(where - breadth[:, :2], axis=2) < 0.2 + 0.4 * breadth[:, 2]
    return rng.gamma(4, size=near.shape) * near * (rng.random(near.shape) < 0.8)


X, NEW = amounts(60), amounts(7, seed=1)
S, NEW_S = sparse.csr_array(X), sparse.csr_matrix(NEW)


def assert_same_model(fit, expected, tol=1e-4):
    assert_close(fit, expected, tol)
    places = expected.transform(NEW)
    assert_close(fit.transform(NEW_S), places, tol)
    assert_close(fit.transform(NEW), places, tol)
    assert_close(expected.transform(NEW_S), places, 1e-9)
    assert_close(fit.inverse_transform(places), expected.inverse_transform(places), tol)


@every(taking("metric"))
@pytest.mark.parametrize("metric", METRICS)
def test_a_method_gives_the_dense_copys_model(method, metric):
    fit = method.quietly(S, metric=metric)
    assert_same_model(fit, method.quietly(X, metric=metric))


@every(taking("prototypes"))
@pytest.mark.parametrize("option", [{"prototypes": 20}, {"landmarks": 30}], ids=str)
def test_so_does_a_fit_on_part_of_the_rows(method, option):
    fit = method.quietly(S, metric="cosine", **option)
    assert_same_model(fit, method.quietly(X, metric="cosine", **option))


@pytest.mark.parametrize("kernel", ["gaussian", "polynomial", "linear"])
@pytest.mark.parametrize("landmarks", [None, 30])
def test_so_does_kernel_pca(kernel, landmarks):
    options = {"kernel": kernel, "landmarks": landmarks}
    fit, expected = lowdim.kernel_pca(S, **options), lowdim.kernel_pca(X, **options)
    assert_same_model(fit, expected, 1e-6)
    assert fit.gamma == pytest.approx(expected.gamma)


@pytest.mark.parametrize(
    "metric", [*METRICS, "sqeuclidean", "seuclidean", "hellinger", "chisquare"]
)
@pytest.mark.parametrize("rule", ["kmeans", "competitive"])
def test_so_does_quantize(metric, rule):
    found, expected = (
        lowdim.quantize(a, 6, method=rule, metric=metric) for a in (S, X)
    )
    assert_close(found.prototypes, expected.prototypes, 1e-9)
    assert_close(found.history, expected.history, 1e-6)
    for codebook in (found, expected):
        assert_close(codebook.distance(NEW_S), expected.distance(NEW), 1e-9)


@pytest.mark.parametrize("metric", METRICS)
def test_so_do_the_diagnostics(metric):
    Y = lowdim.pca(X).embedding
    for judge in (lowdim.stress, lambda *a, **k: lowdim.quality(*a, **k).auc):
        expected = judge(X, Y, metric=metric)
        assert judge(S, Y, metric=metric) == pytest.approx(expected)
    expected = lowdim.intrinsic_dimension(X, metric=metric)
    assert lowdim.intrinsic_dimension(S, metric=metric) == pytest.approx(expected)


@every(lambda method: method.takes("metric") or method.takes("kernel"))
def test_a_model_of_sparse_rows_is_saved_and_pickled(method, tmp_path):
    fit = method.quietly(S, **{"metric": "cosine"} if method.takes("metric") else {})
    fit.save(tmp_path / "fit.npz")
    for again in (lowdim.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit))):
        assert_close(again.transform(NEW_S), fit.transform(NEW_S), 0)
        assert_close(
            again.inverse_transform(fit[:3]), fit.inverse_transform(fit[:3]), 0
        )


@every(lambda method: method.takes("metric") or method.takes("kernel"), but=["som"])
def test_a_wide_table_is_never_made_dense(method):
    n, d = 200, 200_000
    narrow = sparse.csr_array(amounts(n))
    wide = sparse.csr_array((narrow.data, narrow.indices * 1000, narrow.indptr), (n, d))
    tracemalloc.start()
    try:
        fit = method.quietly(
            wide, **{"metric": "cosine"} if method.takes("metric") else {}
        )
        fit.transform(wide)
        lowdim.quality(wide, fit)
        fit.inverse_transform(fit[:1])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < n * d * 8 / 5


@every(taking("k"))
def test_a_square_sparse_table_is_rows_and_not_a_graph(method):
    square = X[:, :60] + np.eye(60)
    assert_close(method.quietly(sparse.csr_array(square)), method.quietly(square), 1e-4)


@pytest.mark.parametrize("metric", ["mahalanobis", "canberra", lambda a, b: 1.0])
def test_a_metric_that_needs_dense_rows_names_those_that_do_not(metric):
    with pytest.raises(TypeError, match=r"toarray.*'cosine'"):
        lowdim.sammon(S, metric=metric)
