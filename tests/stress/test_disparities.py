import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from stress_support import plain_disparities

from lowdim._methods.mds.disparities import disparities


@pytest.mark.parametrize("ties", ["primary", "secondary"])
@given(
    n=st.sampled_from([1, 2, 3, 24, 25, 26, 97, 98, 500]),
    levels=st.sampled_from([1, 2, 7, 10**9]),
    noise=st.sampled_from([0.0, 0.05, 3.0]),
    skew=st.sampled_from([1, 30]),
    weighted=st.booleans(),
    seed=st.integers(0, 99),
)
def test_disparities_match_scipy(build, ties, n, levels, noise, skew, weighted, seed):
    rng = np.random.default_rng(seed)
    delta = rng.integers(levels, size=n) / levels
    d = delta + noise * rng.random(n) ** skew
    weights = rng.uniform(0.1, 3, n) if weighted else None
    assert_allclose(
        disparities(delta, d, weights, ties),
        plain_disparities(delta, d, weights, ties),
        atol=1e-12,
    )


def test_dissimilarities_that_differ_by_rounding_are_tied():
    delta, d = np.array([0.3, 0.1 + 0.2]), np.array([2.0, 1.0])
    assert disparities(delta, d, None, "primary").tolist() == [2, 1]


def test_a_pair_of_weight_zero_moves_no_other():
    delta, d = np.arange(4.0), np.array([9.0, 1, 9, 2])
    fitted = disparities(delta, d, np.array([0.0, 1, 0, 1]), "primary")
    assert fitted.tolist() == [1, 1, 1, 2]
