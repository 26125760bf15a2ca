"""One far row, or many equal ones, must not spoil a stress map or its figures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform
from stress_support import METHODS, plain_errors, plain_stress

import lowdim
from lowdim._data.spaces.vector_space import NormSpace


def normal(n, d):
    return np.random.default_rng(0).normal(size=(n, d))


@pytest.mark.parametrize("kind", ["sammon", "metric", "interval"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n", "landmarks"), [(400, None), (1500, 300), (700, 699)])
def test_a_wild_cell_leaves_the_other_rows_alone(kind, dtype, n, landmarks):
    X = (normal(n, 6) * [3, 2, 0.05, 0.05, 0.05, 0.05]).astype(dtype)
    X[-1, 3] = 1e9
    fit = METHODS[kind](X, landmarks=landmarks)
    assert fit.embedding.dtype == dtype
    assert lowdim.quality(X[:300], fit[:300]).auc > 0.94
    assert np.linalg.norm(fit[-1] - fit[0]) == pytest.approx(1e9, 1e-3)


@pytest.fixture(scope="module", params=[60, 999])
def with_far_row(request):
    X = normal(1500, 5)
    X[7] = request.param
    return X


@pytest.mark.parametrize("kind", ["sammon", "metric", "interval"])
@pytest.mark.parametrize("landmarks", [400, 1499])
def test_a_fits_own_estimate_counts_a_far_row_once(with_far_row, kind, landmarks):
    fit = METHODS[kind](with_far_row, landmarks=landmarks, n_init=1)
    assert fit.stress == pytest.approx(
        plain_stress(kind, pdist(with_far_row), fit), 0.1
    )
    assert fit.point_stress.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", METHODS)
@pytest.mark.parametrize("misplaced", [False, True])
def test_the_error_bar_of_a_sample_covers_the_truth(with_far_row, kind, misplaced):
    X, Y = with_far_row, with_far_row[:, :2] * 1.5
    Y[11] += 500 * misplaced
    exact = lowdim.stress(X, Y, kind=kind, sample=None)
    for seed in range(3):
        rough = lowdim.stress(X, Y, kind=kind, sample=300, rng=seed)
        assert abs(rough - exact) < 4 * rough.standard_error < 0.3 * exact


def test_far_rows_count_under_any_metric_and_weights(with_far_row):
    X = with_far_row[:600]
    weights = np.random.default_rng(1).random(600 * 599 // 2)
    for data, options in [
        (pdist(X), {"metric": "precomputed", "weights": weights}),
        (X, {"metric": lowdim.Curvilinear()}),
    ]:
        exact = lowdim.stress(data, X[:, :2], **options)
        rough = lowdim.stress(data, X[:, :2], sample=100, **options)
        assert abs(rough - exact) < 4 * rough.standard_error < 0.3 * exact


@pytest.mark.parametrize("kind", METHODS)
def test_merged_rows_give_the_figures_of_all_pairs(kind):
    distinct = normal(25, 4)
    position = np.random.default_rng(1).geometric(0.12, 150) % 25
    X = distinct[position]
    fit = METHODS[kind](X)
    errors, _ = plain_errors(kind, pdist(X), fit)
    assert fit.stress == pytest.approx(plain_stress(kind, pdist(X), fit), 1e-6)
    assert_allclose(
        fit.point_stress, squareform(errors).sum(1) / errors.sum() / 2, 1e-5
    )
    assert_array_equal(pdist(fit) == 0, pdist(X) == 0)
    assert_allclose(fit.transform(X), fit, atol=1e-9)
    assert fit.stress < 1.02 * METHODS[kind](X, weights=np.ones(11175)).stress
    if kind in ("interval", "kruskal"):
        assert np.sum(pdist(fit) ** 2) == pytest.approx(np.sum(pdist(X) ** 2))


@pytest.mark.parametrize("kind", METHODS)
def test_equal_rows_are_measured_once(kind, monkeypatch):
    sizes, matrix = [], NormSpace.matrix
    monkeypatch.setattr(
        NormSpace, "matrix", lambda s, dtype: sizes.append(len(s)) or matrix(s, dtype)
    )
    X = np.zeros((9000, 5))
    X[:30] = normal(30, 5)
    fit = METHODS[kind](X)
    assert sizes == [31]
    assert len(np.unique(fit.embedding, axis=0)) == 31


def test_a_small_table_of_repeated_rows_reaches_its_lowest_minimum():
    distinct = np.random.default_rng(0).normal(size=(25, 4))
    X = distinct[np.random.default_rng(1).geometric(0.12, 200) % 25]
    lowest = lowdim.metric_mds(X, n_init=60, rng=1).stress
    assert lowdim.metric_mds(X).stress < 1.001 * lowest
