import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from lowdim._data.table import Table
from lowdim._methods.linear.moments import centred, moments
from lowdim._methods.linear.placer import Linear

pytestmark = [
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
]
heights = st.sampled_from([1, 2, 3, 4, 5, 95, 96, 97, 193])


def plain_deviations(X, groups):
    means = np.array([X[groups == g].mean(0, float) for g in range(groups.max() + 1)])
    return means, X - means[groups]


@given(heights, st.integers(1, 27), st.integers(1, 4))
def test_moments_equal_numpy(dtype, n, d, n_groups):
    rng = np.random.default_rng(n * d)
    X = np.maximum(rng.normal(size=(n, d)), 0).astype(dtype)
    groups = rng.permutation(np.arange(n) % n_groups)
    means, deviations = plain_deviations(X, groups)
    assert_allclose(centred(X, groups), deviations, atol=1e-13)
    products = moments(Table(X), groups, products=True).products
    assert_allclose(products, deviations.T @ deviations, atol=1e-11)
    for values in (X, csr_array(X)):
        summary = moments(Table(values), groups)
        assert_allclose(summary.means, means, atol=1e-13)
        assert_allclose(summary.squares, np.sum(deviations**2, axis=0), atol=1e-11)


@pytest.mark.parametrize(("n", "d"), [(30_000, 60), (4000, 410)])
def test_blocks_merge_though_each_lacks_some_groups(dtype, n, d):
    X = np.random.default_rng(0).normal(size=(n, d)).astype(dtype)
    groups = np.arange(n) * 5 // n
    means, deviations = plain_deviations(X, groups)
    summary = moments(Table(X), groups, products=True)
    assert_allclose(summary.means, means, atol=1e-13)
    assert_allclose(summary.products, deviations.T @ deviations, atol=1e-9)
    assert_allclose(summary.squares, np.sum(deviations**2, axis=0))


@given(st.integers(1, 9), st.integers(1, 19), st.integers(1, 52))
def test_projection_equals_numpy(dtype, n, d, p):
    rng = np.random.default_rng(n * d)
    X = rng.normal(size=(n, d)).astype(dtype)
    mean, axes = rng.normal(size=d), rng.normal(size=(p, d))
    linear = Linear(mean=mean, encoder=axes, decoder=axes)
    dense_rounding = 100 * np.finfo(dtype).eps
    for rows, rounding in ((X, dense_rounding), (csr_array(X), 1e-12)):
        assert_allclose(linear.place(rows), (X - mean) @ axes.T, atol=rounding)
