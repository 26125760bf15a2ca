import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import nnls

from lowdim._kernels.learning import factors
from lowdim._methods.linear.nmf_rows import Sparse, as_factor, padded
from lowdim._methods.linear.nnls import NNLS

precisions = pytest.mark.parametrize(
    ("dtype", "tol"), [(np.float32, 2e-4), (np.float64, 1e-11)]
)
heights = st.sampled_from([1, 3, 7, 8, 9, 63, 64, 65, 129])
parts = st.sampled_from([1, 2, 7, 8, 9, 16, 17, 33, 49])


def problem(n, d, p, dtype=float):
    """X with zeros and at least one entry, and two positive factors."""
    rng = np.random.default_rng(n * d * p)
    X = np.maximum(rng.normal(size=(n, d)), 0)
    X[0, 0] = 1
    W, H = rng.uniform(0.01, 1, (n, p)), rng.uniform(0.1, 1, (d, p)) ** 4
    return X.astype(dtype), W.astype(dtype), H.astype(dtype)


def stored(X):
    return Sparse.where(X, X.ravel() > 0)


@precisions
@given(heights, st.integers(1, 20), parts)
def test_products_equal_numpy(dtype, tol, n, d, p):
    X, W, H = problem(n, d, p, dtype)
    out = stored(X).times(as_factor(H, dtype), padded(n, p, dtype))
    assert_allclose(out, as_factor(X @ H, dtype), tol)
    out = stored(X).transposed(d).times(as_factor(W, dtype), padded(d, p, dtype))
    assert_allclose(out, as_factor(X.T @ W, dtype), tol)
    gram = np.ones((p, p), dtype)
    factors.add_gram(gram, as_factor(W, dtype))
    assert_allclose(gram, 1 + W.T @ W, tol)


@precisions
@given(heights, parts)
def test_sweeps_equal_plain_coordinate_descent(dtype, tol, n, p):
    X, W, H = problem(n, 60, p, dtype)
    out, gram, targets = padded(n, p, dtype), H.T @ H, X @ H
    value = factors.descend(out, W, targets, gram, 2)
    W = W.astype(float)
    for k in [*range(p)] * 2:
        W[:, k] = np.maximum(W[:, k] + (targets[:, k] - W @ gram[k]) / gram[k, k], 0)
    assert_allclose(out, as_factor(W, float), atol=tol)
    size = np.sum(X**2)
    assert_allclose(size + value, np.sum((X - W @ H.T) ** 2), atol=tol * size)


@precisions
@given(heights, st.integers(1, 20), parts, st.booleans())
def test_the_multiplicative_update_equals_numpy(dtype, tol, n, d, p, shared):
    X, W, H = problem(n, d, p, dtype)
    out, rows = padded(n, p, dtype), stored(X)
    sums = np.tile(H.sum(axis=0), (1 if shared else n, 1))
    start, other, sums = (as_factor(each, dtype) for each in (W, H, sums))
    ratios, Y = np.empty_like(rows.values), W @ H.T
    mass = factors.rescale(out, start, *rows, other, sums, p, 1e-9, ratios)
    expected = np.maximum(W * (X / Y @ H) / H.sum(axis=0), 1e-9)
    assert_allclose(out, as_factor(expected, dtype), tol)
    assert_allclose(ratios, (X / Y)[X > 0], tol)
    assert_allclose(mass, Y.sum(), tol)


@precisions
@given(heights, parts)
def test_extrapolation_equals_numpy(dtype, tol, n, p):
    _, new, old = problem(n, n, p, dtype)
    line = new + 0.7 * (new - old)
    curve = np.where(new > old, line, new**2 / (new + 0.7 * abs(old - new)))
    for positive, expected in ((False, np.maximum(line, 0)), (True, curve)):
        out, *given_ = (as_factor(each, dtype) for each in (new, new, old))
        factors.extrapolate(out, *given_, 0.7, positive)
        assert_allclose(out, as_factor(expected, dtype), atol=tol)


def rows_with_gaps(d, p):
    """The rows lack from none to nearly all of their entries."""
    X, _, H = problem(8, d, p)
    lacking = np.random.default_rng(d).random(X.shape) < np.arange(8)[:, None] / 8
    lacking[:, 0] = False
    return np.where(lacking, np.nan, X), H


@given(st.integers(1, 60), parts)
def test_weights_have_the_least_squares_that_scipy_finds(d, p):
    X, H = rows_with_gaps(d, p)
    weights = NNLS(parts=H.T, loss="frobenius").place(X)
    assert weights.min() >= 0
    for x, w in zip(X, weights, strict=True):
        known = ~np.isnan(x)
        least = nnls(H[known], x[known], maxiter=5000)[1]
        assert_allclose(np.sum((x - H @ w)[known] ** 2), least**2, atol=1e-8)


@given(st.integers(1, 60), parts)
def test_weights_meet_the_conditions_for_the_least_divergence(d, p):
    X, H = rows_with_gaps(d, p)
    weights = NNLS(parts=H.T, loss="kl").place(X)
    ratios = np.divide(X, weights @ H.T, out=np.zeros(X.shape), where=X > 0)
    slopes = 1 - (ratios @ H) / (~np.isnan(X) @ H)
    assert weights.min() >= 0
    assert slopes.min() > -1e-5
    assert np.abs(slopes * weights).max() < 1e-5 * weights.max()


def test_a_sparse_matrix_that_points_outside_itself_is_refused():
    X, _, H = problem(4, 5, 2)
    rows, other = stored(X), as_factor(H, float)
    for flawed in (
        rows._replace(columns=rows.columns + 5),
        rows._replace(starts=rows.starts + 1),
        rows._replace(starts=rows.starts[::-1].copy()),
        rows._replace(values=rows.values[1:]),
    ):
        with pytest.raises(ValueError, match="do not fit"):
            flawed.times(other, padded(4, 2, float))
