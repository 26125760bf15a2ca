"""An exact search is exact where float32 cannot tell the rows apart."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import lowdim
from lowdim._graph.search import tuning
from lowdim._graph.search.exact import SparseSearch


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


def documents(n, seed=0):
    """Counts of Zipf's words. Some rows are empty, and some differ only in float64."""
    rng, d = np.random.default_rng(seed), 400
    X = rng.poisson(1.5 / np.arange(1, d + 1), (n, d)) * rng.uniform(1, 2, d)
    X[:40] = X[40] * (1 + 1e-9 * rng.normal(size=(40, d)))
    X[-3:] = 0
    return X


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_many_sparse_rows_are_searched_as_dense_ones_are(metric, unit):
    X, new = unit * documents(2500), unit * documents(60, seed=1)
    X[:, -20:] = 0  # So new rows have columns that the index lacks.
    new[0, -20:] = unit
    nn = lowdim.neighbors(csr_array(X), 6, metric=metric)
    assert isinstance(nn._searcher._search, SparseSearch)

    def true_distances(rows):
        distances = cdist(rows, X, metric)
        both_empty = ~rows.any(axis=1)[:, None] & ~X.any(axis=1)
        return np.where(both_empty, 0, np.nan_to_num(distances, nan=1))

    own = np.arange(2500)[np.r_[:300, -5:0]]
    true = true_distances(X[own])
    true[np.arange(len(own)), own] = np.inf
    atol = 1e-14 * (metric == "cosine")
    for indices, distances, expected in (
        (nn.indices[own], nn.distances[own], true),
        (*nn.query(csr_array(new)), true_distances(new)),
    ):
        assert_allclose(distances, np.sort(expected)[:, :6], 1e-6, atol)
        assert_allclose(distances, np.take_along_axis(expected, indices, 1), 1e-6, atol)
    assert_array_equal(nn.query(new[[7]])[0], nn.query(new)[0][[7]])


def test_columns_that_no_row_has_change_no_neighbour():
    X = csr_array(documents(2500))
    columns = X.indices.astype(np.int64) * 2**22
    wide = csr_array((X.data, columns, X.indptr), (2500, 2**31 - 1))
    nn, expected = (lowdim.neighbors(rows, 6) for rows in (wide, X))
    assert_allclose(nn.distances, expected.distances, rtol=1e-12)


def test_tied_sparse_rows_get_the_same_neighbours_in_any_order():
    X = np.unique(documents(3000) > 0, axis=0)
    order = np.random.default_rng(0).permutation(len(X))
    nn, shuffled = (lowdim.neighbors(csr_array(rows), 6) for rows in (X, X[order]))
    assert isinstance(nn._searcher._search, SparseSearch)
    assert_array_equal(order[shuffled.indices], nn.indices[order])
