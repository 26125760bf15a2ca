"""An exact search is exact where float32 cannot tell the rows apart."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import lowdim
from lowdim._graph.search import tuning


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("by_cells", [False, True])
def test_clusters_below_float32s_resolution_are_searched_exactly(
    metric, by_cells, monkeypatch
):
    monkeypatch.setattr(tuning, "WORTH_CELLS", 0 if by_cells else np.inf)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 8))
    X[:60] = X[-2:].repeat(30, axis=0) + 1e-9 * rng.normal(size=(60, 8))
    nn, true = lowdim.neighbors(X, 5, metric=metric), cdist(X, X, metric)
    for found in (nn.distances, np.take_along_axis(true, nn.indices, axis=1)):
        assert_allclose(found, np.sort(true)[:, 1:6], rtol=1e-11)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("recall", [0.9, 1])
def test_a_query_of_the_own_rows_gives_their_lists(metric, recall, monkeypatch):
    monkeypatch.setattr(tuning, "EXACT_SEARCH_ROWS", 1000)
    monkeypatch.setattr(tuning, "WORTH_CELLS", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 6)) + 4 * rng.normal(size=(10, 6)).repeat(800, axis=0)
    X[::50] *= 3
    nn = lowdim.neighbors(X, 8, metric=metric, recall=recall)
    assert_array_equal(nn.query(X, 9)[0][:, 1:], nn.indices)


@pytest.mark.parametrize("far", [30, 1e4])
@pytest.mark.parametrize("size", [1, 20, 700])
def test_rows_beyond_the_range_of_the_bytes_are_searched_exactly(size, far):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 40)).astype(np.float32)
    X[:size, 0] += far
    nn, true = lowdim.neighbors(X, 5), cdist(X[:900], X)
    assert_allclose(nn.distances[:900], np.sort(true)[:, 1:6], rtol=1e-5)
