"""Ties between neighbours go by the rows' contents, in every kind of search."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import lowdim
from lowdim._data.edges import components
from lowdim._data.spaces.keys import number_keys, row_keys
from lowdim._graph.search import tuning
from lowdim._graph.ties import NO_KEYS, nearest

pytestmark = pytest.mark.filterwarnings("ignore:The neighbour graph has")


def codes(n, d, levels=2, seed=0):
    """Distinct rows of small whole numbers, in random order."""
    rng = np.random.default_rng(seed)
    rows = np.unique(rng.integers(levels, size=(2 * n, d)), axis=0)
    return rng.permutation(rows[rows.any(axis=1)])[:n].astype(float)


def topics(loners=30, seed=0):
    """Three topics of 100 documents, and then some with a word of their own."""
    rng, X = np.random.default_rng(seed), np.zeros((300 + loners, 150 + loners))
    for row in range(300):
        X[row, 50 * (row // 100) + rng.choice(50, 12)] = rng.integers(1, 4, 12)
    X[300:, 150:] = np.eye(loners)
    return X


SEARCHES = {
    "all pairs": (codes(150, 10), "euclidean", 12),
    "screening": (codes(600, 12), "manhattan", 5),
    "tree": (codes(1600, 4, levels=7), "chebyshev", 5),
    "exact cells": (codes(8000, 24), "euclidean", 5),
    "halves": (codes(600, 12), "jaccard", 5),
    "long lists": (codes(600, 12), "hamming", 200),
    "missing": (codes(300, 10), "gower", 5),
}


@pytest.mark.parametrize("search", SEARCHES)
def test_shuffled_rows_have_the_same_neighbours(search):
    X, metric, k = SEARCHES[search]
    order = np.random.default_rng(0).permutation(len(X))
    nn, shuffled = (lowdim.neighbors(rows, k, metric=metric) for rows in (X, X[order]))
    assert_array_equal(order[shuffled.indices], nn.indices[order])
    assert_array_equal(shuffled.query(X[:99])[0][:, 0], np.argsort(order)[:99])
    assert_array_equal(order[shuffled.query(X[:99])[0][:, 1:]], nn.indices[:99, :-1])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "hamming"])
def test_an_approximate_search_prefers_no_early_rows(metric, monkeypatch):
    monkeypatch.setattr(tuning, "EXACT_SEARCH_ROWS", 1000)
    monkeypatch.setattr(tuning, "WORTH_CELLS", 0)
    monkeypatch.setattr(tuning, "VISIT_NANOSECONDS", 0)
    nn = lowdim.neighbors(codes(4000, 12), 3, metric=metric, recall=0.8)
    assert not nn.exact
    assert np.mean(nn.indices < len(nn.indices) / 2) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_documents_that_share_no_word_prefer_no_topic_and_no_document(form):
    listed = lowdim.neighbors(form(topics()), 15, metric="cosine").indices[300:]
    assert np.bincount(listed.ravel() // 100).max() < 0.42 * listed.size
    assert len(np.unique(listed)) > 200


def test_copies_are_drawn_from_all_over_the_table():
    nn = lowdim.neighbors(np.tile([[0.0], [1.0]], (500, 1)), 5)
    assert np.mean(nn.indices < 500) == pytest.approx(0.5, abs=0.05)
    assert np.bincount(nn.indices.ravel()).max() < 30
    found = nn.query(np.random.default_rng(0).random((300, 1)))[0]
    assert np.mean(found < 500) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("name", ["laplacian_eigenmaps", "diffusion_map", "lle"])
def test_documents_that_share_no_word_leave_the_topics_as_they_are(name):
    method, X = getattr(lowdim, name), topics()
    fit, alone = method(X, metric="cosine"), method(X[:300], metric="cosine")
    assert fit.graph[300:].nnz == 0
    assert_allclose(cdist(fit[:300], fit[:300]), cdist(alone, alone), atol=1e-4)
    assert_allclose(alone.transform(X[300:]), [alone.embedding.mean(axis=0)] * 30)


@pytest.mark.parametrize("given", [False, True])
def test_they_make_no_paths_between_the_topics(given):
    X = topics()
    nn = lowdim.neighbors(X, 20, metric="cosine") if given else None
    graph = lowdim.isomap(X, metric="cosine", neighbors=nn).graph
    assert components(graph)[0] == 1
    assert np.count_nonzero(graph.data > 0.999) == 2 * 32  # Just enough to connect.


def test_bridges_of_one_length_go_to_no_row_in_particular():
    X = np.eye(120)[:, :, None] * [1, 1]  # 120 pairs, and all equally far apart.
    X = np.vstack([X.reshape(120, -1), (X * [1, 0.9]).reshape(120, -1)])
    with pytest.warns(lowdim.DataWarning):
        graph = lowdim.isomap(X, radius=0.5, metric="cosine").graph
    assert np.diff(graph.indptr).max() < 12


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("m", "k"), [(1, 1), (40, 7), (40, 40), (3000, 1), (3000, 999)]
)
def test_the_selection_is_a_sort(build, dtype, m, k):
    rng = np.random.default_rng(0)
    distances = rng.integers(m // 3 + 1, size=(9, m)).astype(dtype)
    keys = number_keys(np.arange(9))
    values, indices = nearest(distances, k, keys, NO_KEYS)
    assert_array_equal(indices, distances.argsort(axis=1, stable=True)[:, :k])
    values, indices = nearest(distances, k, keys, number_keys(np.arange(m)))
    assert_array_equal(values, np.sort(distances)[:, :k])
    assert_array_equal(values, np.take_along_axis(distances, indices, axis=1))
    assert (np.diff(np.sort(indices)) > 0).all()


def test_a_key_depends_on_the_values_alone():
    X = codes(500, 12, levels=3)
    keys = row_keys(X)
    assert len(np.unique(keys)) == 500
    for same in (csr_array(X), X.astype(np.float32), np.asfortranarray(X), -(0 - X)):
        assert_array_equal(row_keys(same), keys)


def test_all_rows_tied_for_last_place_are_linked():
    grid = np.indices((9, 9)).reshape(2, -1).T
    links = lowdim.isomap(grid, 5).graph.toarray()[:, 40] > 0
    assert_array_equal(links, np.abs(grid - grid[40]).max(axis=1) == 1)
