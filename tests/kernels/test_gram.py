import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lowdim._core.numerics.products import symmetric_product
from lowdim._kernels.algebra import gram

sizes = st.integers(1, 50)
dtypes = st.sampled_from([np.float32, np.float64])


def assert_close(found, expected, dtype):
    slack = 200 * np.finfo(dtype).eps * np.abs(expected).max()
    assert_allclose(found, expected, rtol=0, atol=slack)


@given(n=st.integers(1, 5), m=sizes, dtype=dtypes)
def test_gaussian_from_inner_products(n, m, dtype):
    rng = np.random.default_rng(m)
    A, B = rng.uniform(size=(n, 3)), rng.uniform(size=(m, 3))
    block = (A @ B.T).astype(dtype)
    gram.gaussian(block, -2, *((x * x).sum(axis=1).astype(dtype) for x in (A, B)))
    assert_close(block, np.exp(-((A[:, None] - B) ** 2).sum(axis=2)), dtype)


@given(m=sizes, degree=st.integers(1, 9), dtype=dtypes)
def test_polynomial(m, degree, dtype):
    values = np.random.default_rng(m).normal(size=(3, m))
    block = values.astype(dtype)
    gram.polynomial(block, -0.5, degree)
    assert_close(block, (values - 0.5) ** degree, dtype)


@given(m=sizes, height=st.integers(1, 20), b=st.integers(1, 9), dtype=dtypes)
def test_the_lower_strips_give_the_whole_product(m, height, b, dtype):
    rng = np.random.default_rng(m)
    matrix, vectors = rng.normal(size=(m, m)), rng.normal(size=(b, m))
    matrix += matrix.T
    strips = [
        matrix[at : at + height, : at + height].astype(dtype, "C")
        for at in range(0, m, height)
    ]
    for power in (1, 2):
        found = symmetric_product(strips, vectors, squared=power == 2)
        assert_close(found, vectors @ matrix**power, dtype)


def test_arrays_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="fit together"):
        gram.add_symmetric_product(
            np.ones((2, 3)), 5, np.ones((4, 5)), False, np.ones((4, 5))
        )
    with pytest.raises(ValueError, match="fit together"):
        gram.gaussian(np.ones((2, 3)), 1, np.ones(2), np.ones(4))
