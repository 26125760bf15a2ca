import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from lowdim._core.numerics import csr
from lowdim._core.numerics.csr import Csr

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 37)) * (
    RNG.random((90, 37)) < np.linspace(-0.1, 1, 90)[:, None]
)
WEIGHTS, MEAN, FACTORS = RNG.random(90), *RNG.normal(size=(2, 37))


@pytest.fixture(autouse=True)
def several_tasks(monkeypatch):
    monkeypatch.setattr(csr, "TASK_ENTRIES", 100)


@pytest.mark.parametrize("stored", [np.float32, np.float64])
@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 1e-2), (np.float64, 1e-10)])
@pytest.mark.parametrize("count", [1, 16, 35])
def test_products_are_those_of_the_dense_matrix(stored, dtype, tol, count):
    dense, vectors = X.astype(stored), RNG.normal(size=(count, 37)).astype(dtype)
    rows, A = Csr.of(csr_array(dense)), (dense - MEAN) * FACTORS
    found = rows.scatter_product(vectors, WEIGHTS, MEAN, FACTORS)
    assert found.dtype == dtype
    assert_allclose(found, vectors @ (A.T * WEIGHTS @ A), atol=tol)
    assert_allclose(rows.scores(vectors), vectors @ dense.T.astype(float), atol=1e-10)


@pytest.mark.parametrize("dense", [X, X.astype(np.float32), 0 * X])
def test_column_sums_are_over_the_stored_entries(dense):
    is_stored = dense != 0
    powers = [WEIGHTS @ (is_stored * (dense - MEAN) ** k) for k in range(3)]
    found = Csr.of(csr_array(dense)).column_sums(WEIGHTS, MEAN)
    assert_allclose(found, [is_stored.sum(axis=0), *powers], atol=1e-10)


def test_a_column_beyond_the_vectors_is_refused():
    rows = Csr.of(csr_array(X))
    with pytest.raises(ValueError, match="do not fit"):
        rows.scatter_product(np.ones((1, 30)), WEIGHTS, MEAN[:30], FACTORS[:30])
    with pytest.raises(ValueError, match="do not fit"):
        rows.column_sums(WEIGHTS, MEAN[:30])
