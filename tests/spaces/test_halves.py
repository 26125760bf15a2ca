import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import lowdim
from lowdim._graph.search import halves


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("k", [1, 60])
def test_measuring_pairs_once_breaks_ties_as_a_full_search_does(form, k, monkeypatch):
    monkeypatch.setattr(halves, "STRIPE", 301)
    X = np.unique(np.random.default_rng(0).random((1100, 24)) < 0.3, axis=0)
    D = lowdim.distances(X, metric="jaccard")
    np.fill_diagonal(D, np.inf)
    expected = lowdim.neighbors(X, 1, metric="jaccard").query(X, k + 1)[0][:, 1:]
    assert_array_equal(np.take_along_axis(D, expected, axis=1), np.sort(D)[:, :k])
    for workers in (1, 3):
        found = lowdim.neighbors(form(X), k, metric="jaccard", workers=workers)
        assert_array_equal(found.indices, expected)
        assert_array_equal(found.distances, np.take_along_axis(D, expected, axis=1))


def test_missing_values_break_the_triangle_inequality_but_not_the_cells():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3)) @ rng.normal(size=(3, 8))
    X[:, 1:][rng.random((20_000, 7)) < 0.05] = np.nan
    found = lowdim.neighbors(X, 5, metric="gower")
    assert not found.exact and found.recall >= 0.95
    differences = np.abs(X[:40, None] - X) / (np.nanmax(X, 0) - np.nanmin(X, 0))
    fifth = np.sort(np.nanmean(differences, axis=2))[:, 5:6]
    assert np.mean(found.distances[:40] <= fifth + 1e-12) > 0.9
