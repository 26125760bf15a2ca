"""A constant that wavers by rounding acts as an exact one, wherever that matters."""

import numpy as np
import pytest
from catalogue import assert_close
from scipy.sparse import csr_array
from support import cloud

import lowdim

CLASSES = np.arange(200) % 3

DIVIDERS = {
    "pca, scaled": lambda X: lowdim.pca(X, 3, scale=True),
    "pca, sparse": lambda X: lowdim.pca(csr_array(X), 3, scale=True),
    "pca, wide": lambda X: lowdim.pca(X[:3], 2, scale=True),
    "pca, whitened": lambda X: lowdim.pca(X, 4, whiten=True),
    "lda": lambda X: lowdim.lda(X, CLASSES),
    "lda, wide": lambda X: lowdim.lda(X[:3], [0, 0, 1]),
    "select_features": lambda X: lowdim.select_features(X, CLASSES, 3),
    "seuclidean": lambda X: lowdim.classical_mds(X, metric="seuclidean"),
    "mahalanobis": lambda X: lowdim.classical_mds(X, 3, metric="mahalanobis"),
}


@pytest.fixture(params=[np.float32, np.float64])
def tables(request):
    """Three correlated columns and a total of 1: exact, and give or take two ulps."""
    exact = np.ones((200, 4), request.param)
    exact[:, :3] = cloud(200, 3) @ np.triu(np.ones((3, 3)))
    wavering = exact.copy()
    wavering[:, 3] += (CLASSES - 1) * 2 * np.finfo(request.param).eps
    return wavering, exact


@pytest.mark.parametrize("name", DIVIDERS)
def test_a_map_and_its_new_rows(name, tables):
    new = np.array([[1, 2, 3, 1.000002], [3, -1, 0, 0.99]], tables[0].dtype)
    found, expected = (DIVIDERS[name](X).transform(new) for X in tables)
    if name == "mahalanobis":  # Its axes tie, so only lengths are defined.
        found, expected = (np.linalg.norm(Y, axis=1) for Y in (found, expected))
    assert_close(found, expected, 1e-4)


def test_a_correlation_with_a_feature_or_an_axis(tables):
    X = tables[0]
    assert not lowdim.feature_scores(X, X[:, :2])[3].any()
    assert not lowdim.feature_scores(X, X[:, 2:])[:, 1].any()


def test_a_small_spread_that_is_real_still_counts():
    X = cloud(200, 3)
    assert_close(lowdim.pca(X * 1e-11 + 1, scale=True), lowdim.pca(X, scale=True), 1e-3)
