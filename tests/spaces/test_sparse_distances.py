import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import lowdim
from lowdim._data.spaces.inverted_index import InvertedIndex
from lowdim._data.spaces.metrics import FORMULAS

NAMES = [name for name in FORMULAS if FORMULAS[name].sparse_order is not None]


def table(n, d=60, seed=0):
    """Whole numbers, in columns that range from common to rare."""
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 5, (n, d)) * (rng.random((n, d)) < np.geomspace(0.9, 0.005, d))
    X[np.arange(n), rng.integers(d, size=n)] = 3
    return X.astype(float)


@pytest.mark.parametrize("metric", [*NAMES, lowdim.Minkowski(0.5), lowdim.Minkowski(3)])
def test_every_metric_gives_the_dense_copys_distances(metric):
    X = table(130) * np.linspace(0.3, 1.7, 60)
    X[7], X[:, 5] = X[3], 0
    D = lowdim.distances(sparse.csr_array(X), metric=metric)
    assert_allclose(D, lowdim.distances(X, metric=metric), rtol=1e-10, atol=1e-14)
    assert_array_equal(D, D.T)
    assert D[3, 7] == 0


@pytest.mark.parametrize(
    ("order", "name"), [(0, "hamming"), (1, "cityblock"), (2, "sqeuclidean")]
)
def test_the_index_is_exact_across_tiles_and_with_signs(order, name, build):
    X = table(4200) * np.random.default_rng(1).choice([-1, 1], (4200, 60))
    X[[2, 4100]] = 0
    rows = sparse.csr_array(X)
    expected = cdist(X[:9], X[:4150], name) * (60 if order == 0 else 1)
    assert_allclose(InvertedIndex(rows, order).between(rows[:9], 4150), expected, 1e-14)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("unit", [1e-80, 1, 1e80])
def test_near_pairs_keep_their_digits_under_an_offset(metric, unit):
    X = table(40)
    far = X + 1e9 * np.eye(1, 60)
    found = lowdim.distances(sparse.csr_array(far * unit), metric=metric)
    assert_allclose(found / unit, lowdim.distances(X, metric=metric), rtol=1e-6)


def test_stored_zeros_and_empty_rows_are_absences():
    X = sparse.csr_array(([0.0, 2, 0, 5], [0, 1, 2, 1], [0, 2, 3, 3, 4]), (4, 3))
    expected = [[0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 0, 1], [0, 1, 1, 0]]
    assert_array_equal(lowdim.distances(X, metric="jaccard"), expected)
    assert X.nnz == 4
    assert_allclose(lowdim.distances(X, metric="cosine"), expected, atol=1e-15)


def test_a_table_without_entries_has_distances_of_zero():
    assert not lowdim.distances(sparse.csr_array((5, 8))).any()


def test_bray_curtis_with_negative_entries_equals_scipys():
    X = table(30) - 2 * table(30, seed=1) / 7
    with pytest.warns(lowdim.DataWarning, match="meant for amounts"):
        found = lowdim.distances(sparse.csr_array(X), metric="braycurtis")
    assert_allclose(found, cdist(X, X, "braycurtis"))
