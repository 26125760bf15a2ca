"""Empty documents, constant columns, and more columns than memory holds."""

import numpy as np
import pytest
from catalogue import every, taking
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import cosine_distances

import lowdim
from lowdim._data.spaces import norms
from lowdim._data.spaces.metrics import FORMULAS

COUNTS = np.random.default_rng(0).poisson(0.5, (80, 30)).astype(float)
WITH_EMPTY = COUNTS * (np.arange(80) != 7)[:, None]
FORMS = pytest.mark.parametrize("form", [np.asarray, csr_array])


@FORMS
def test_an_empty_document_is_at_distance_one_from_all_others(form):
    expected = cosine_distances(WITH_EMPTY)
    found = lowdim.distances(form(WITH_EMPTY), metric="cosine")
    assert_allclose(found, expected, atol=1e-12)
    nn = lowdim.neighbors(form(WITH_EMPTY), 40, metric="cosine")
    assert_allclose(nn.distances, np.sort(expected)[:, 1:41])
    assert_allclose(
        lowdim.neighbors(form(COUNTS), metric="cosine").query([[0] * 30])[1], 1
    )


@every(taking("metric"))
@FORMS
def test_it_is_mapped_and_is_novel(method, form):
    for X in (COUNTS, WITH_EMPTY):
        fit = method.quietly(form(X), metric="cosine")
        assert np.isfinite(fit.transform(form(WITH_EMPTY))).all()
        assert fit.novelty(form(WITH_EMPTY))[7] > 1


@pytest.mark.parametrize("metric", ["gower", "seuclidean", "mahalanobis"])
@pytest.mark.parametrize("value", [0, 5])
def test_a_change_in_a_constant_column_is_novel(metric, value):
    X = np.random.default_rng(0).normal(size=(100, 4))
    X[:, 2] = value
    middle = np.median(X, axis=0)
    new = [
        middle,
        middle + np.array([0, 0, 1e6, 0]),
        middle + np.array([0, 0, 1e-9, 0]),
    ]
    usual, changed, rounded = lowdim.sammon(X, metric=metric).novelty(new)
    assert usual == pytest.approx(rounded) and usual < 1 < changed


def widened(X):
    rows = csr_array(X)
    parts = rows.data, 70_000_000 * rows.indices + 7, rows.indptr
    return csr_array(parts, shape=(len(X), 2**31 - 1))


# The distances under these depend on how many columns are empty.
BY_WIDTH = {"correlation", "hamming", "matching", "rogerstanimoto", "yule"}


@pytest.mark.parametrize(
    "metric", [name for name, each in FORMULAS.items() if each.sparse_order is not None]
)
def test_two_billion_columns_give_a_result_or_a_quick_message(metric, monkeypatch):
    X, new = COUNTS * (np.arange(30) != 4), COUNTS[:9]
    if isinstance(FORMULAS[metric], norms.Standardized | norms.ChiSquare):
        monkeypatch.setattr("lowdim._core.machine.available_memory", lambda: 2**33)
        with pytest.raises(MemoryError, match="Drop the empty columns"):
            lowdim.neighbors(widened(X), metric=metric)
        return
    nn = lowdim.neighbors(widened(X), metric=metric)
    assert_array_equal(nn.query(widened(X[:9]), 1)[0].ravel(), range(9))
    if metric not in BY_WIDTH:
        expected = lowdim.neighbors(X, metric=metric).query(new)[1]
        assert_allclose(nn.query(widened(new))[1], expected, atol=1e-12)


@every(
    taking("metric"), among={"isomap", "laplacian_eigenmaps", "lle", "sammon", "cca"}
)
def test_two_billion_columns_are_mapped(method):
    fit = method.quietly(widened(COUNTS), metric="cosine")
    assert_allclose(fit.transform(widened(COUNTS[:9])), fit[:9], atol=1e-4)
