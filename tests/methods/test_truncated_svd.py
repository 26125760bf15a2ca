import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import block_diag, csc_matrix, csr_array, diags_array
from sklearn.decomposition import TruncatedSVD
from support import cloud

import lowdim
from lowdim._core.numerics import eigen


def in_chunks(X):
    return da.from_array(X, chunks=(17, -1))


@pytest.mark.parametrize("form", [np.asarray, csc_matrix, in_chunks])
@pytest.mark.parametrize("shape", [(60, 9), (9, 60), (400, 350)])
def test_agrees_with_scikit_learn(form, shape):
    X = np.maximum(cloud(*shape), 0)
    fit, peer = lowdim.truncated_svd(form(X), 3), TruncatedSVD(3, algorithm="arpack")
    assert_allclose(fit, peer.fit_transform(X), atol=1e-6)
    assert_allclose(fit.components, peer.components_, atol=1e-7)
    assert_allclose(fit.singular_values, peer.singular_values_)
    residual = X - fit.inverse_transform(fit.embedding)
    assert_allclose(fit.relative_error, np.linalg.norm(residual) / np.linalg.norm(X))


@pytest.mark.parametrize("form", [np.asarray, in_chunks])
@pytest.mark.parametrize("shape", [(200, 5), (20, 50)])
@pytest.mark.parametrize("offset", [1e3, -1e9])
def test_small_singular_values_survive_an_offset(form, shape, offset):
    X = cloud(*shape) + offset
    s = np.linalg.svd(X, compute_uv=False)
    fit = lowdim.truncated_svd(form(X), 3)
    assert_allclose(fit.singular_values, s[:3], 1e-6)
    assert_allclose(np.linalg.norm(fit, axis=0), s[:3], 1e-6)
    assert_allclose(fit.relative_error, np.linalg.norm(s[3:]) / np.linalg.norm(s), 1e-5)


@pytest.mark.parametrize("form", [np.asarray, csc_matrix])
def test_tables_of_low_rank_are_kept_whole(form):
    fit = lowdim.truncated_svd(form(cloud(30, 2) @ cloud(2, 9)), 3)
    assert fit.relative_error < 1e-14 and fit.singular_values[2] == 0
    assert fit.compression_ratio == 270 / 120
    assert lowdim.truncated_svd(form(np.zeros((4, 3)))).relative_error == 0
    equal = lowdim.truncated_svd(form(np.full((4, 4), 0.1)))
    assert_allclose(equal.singular_values, [0.4, 0])


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("p", [3, 7])
def test_every_copy_of_a_repeated_singular_value_is_found(transposed, p):
    """A single Lanczos vector, as in ARPACK and PROPACK, sees one copy of each."""
    block = np.abs(cloud(90, 70))
    X = block_diag([csr_array(block)] * 6, "csr")
    fit = lowdim.truncated_svd(X.T if transposed else X, p)
    expected = np.linalg.svd(block, compute_uv=False).repeat(6)[:p]
    assert_allclose(fit.singular_values, expected)
    assert_allclose(fit.components @ fit.components.T, np.eye(p), atol=1e-12)


def test_crowded_singular_values_are_right_or_come_with_a_warning(monkeypatch):
    values = np.linspace(1, 0.9, 1000)
    X = diags_array(values)
    assert_allclose(lowdim.truncated_svd(X).singular_values, values[:2], rtol=1e-12)
    monkeypatch.setattr(eigen, "MAX_STEPS", 10)
    with pytest.warns(lowdim.ConvergenceWarning, match="did not settle"):
        fit = lowdim.truncated_svd(X)
    assert_allclose(fit.singular_values, values[:2], rtol=0.01)
    assert_allclose(fit.components @ fit.components.T, np.eye(2), atol=1e-12)
