"""The pairwise, matrices, paths, blend and isotop kernels, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lowdim._core.numerics import norms
from lowdim._kernels.algebra import blend, matrices
from lowdim._kernels.distances import pairwise
from lowdim._kernels.graphs import paths
from lowdim._kernels.mds import isotop

SIZES = st.sampled_from([1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 31, 32, 33, 49, 65])
RNGS = st.integers(0, 999).map(np.random.default_rng)
DTYPES = st.sampled_from([np.float32, np.float64])
NORMS = {
    "EUCLIDEAN": 2,
    "SQUARES": 2,
    "MANHATTAN": 1,
    "CHEBYSHEV": np.inf,
    "ROOTS": 0.5,
}


def close(actual, expected):
    tol = 200 * np.finfo(actual.dtype).eps
    assert_allclose(actual, expected, rtol=tol, atol=tol)


@given(SIZES, SIZES, SIZES, st.sampled_from(list(NORMS)), DTYPES, RNGS)
def test_distances(n, m, d, name, dtype, rng):
    A, B = rng.random((n, d), dtype), rng.random((m, d), dtype)
    expected = np.linalg.norm(A[:, None] - B, NORMS[name], axis=2)
    expected **= 1 + (name == "SQUARES")
    close(norms.between(A, B, getattr(pairwise, name)), expected)
    chosen, out = rng.integers(m, size=(n, 3)), np.empty((n, 3), dtype)
    pairwise.fill_chosen(A, B, getattr(pairwise, name), chosen, out)
    close(out, np.take_along_axis(expected, chosen, axis=1))


@given(SIZES, SIZES, DTYPES, RNGS)
def test_smallest_breaks_ties_by_column(m, k, dtype, rng):
    D, k = rng.integers(9, size=(4, m)).astype(dtype), min(k, m)
    values, columns = norms.smallest(D, k)
    assert_array_equal(columns, np.argsort(D, kind="stable")[:, :k])
    assert_array_equal(values, np.sort(D)[:, :k])


@given(SIZES, SIZES, SIZES, st.booleans(), DTYPES, RNGS)
def test_product(n, m, b, squared, dtype, rng):
    A, V, out = rng.random((n, m), dtype), rng.random((b, m), dtype), np.empty((n, b))
    matrices.product(A, V, squared, out)
    close(out.astype(dtype), A ** (1 + squared) @ V.T)


@given(SIZES, DTYPES, RNGS)
def test_symmetry_and_extremes(n, dtype, rng):
    A = rng.standard_normal((n, n), dtype)
    assert matrices.extremes(A.ravel()) == (min(A.min(), 0), max(A.max(), 0), True)
    gap, i, j = matrices.worst_asymmetry(A, 0, n)
    assert gap == np.abs(A - A.T).max() == abs(A[i, j] - A[j, i])
    expected = np.tril(A) + np.tril(A, -1).T
    matrices.mirror(A, 0, n)
    assert_array_equal(A, expected)
    A.flat[rng.integers(n * n)] = rng.choice([np.nan, np.inf, -np.inf])
    assert not matrices.extremes(A.ravel())[2]


@given(SIZES, SIZES, SIZES, DTYPES, RNGS)
def test_extending_paths(n, m, k, dtype, rng):
    table, lengths = rng.random((9, m), dtype), rng.random((n, k), dtype)
    entries, out = rng.integers(9, size=(n, k)), np.empty((n, m), dtype)
    paths.extend(table, entries, lengths, out)
    assert_array_equal(out, (table[entries] + lengths[:, :, None]).min(axis=1))


@given(SIZES, SIZES, st.integers(1, 9), RNGS)
def test_blending_patches_that_agree(d, width, k, rng):
    points, sources, targets = (rng.random(s) for s in [(5, d), (9, d), (9, width)])
    slopes, gaps = rng.random((9, width, d)), np.sort(rng.random((5, k + 1)))
    nearest, out = rng.integers(9, size=(5, k)), np.empty((5, width))
    blend.interpolate(
        points, gaps, nearest, sources, targets, slopes, np.full(9, 1e9), out
    )
    offsets = points[:, None] - sources[nearest]
    predictions = targets[nearest] + np.einsum(
        "nkwd,nkd->nkw", slopes[nearest], offsets
    )
    weights = (gaps[:, -1:] / gaps[:, :-1] - 1) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    assert_allclose(out, np.einsum("nk,nkw->nw", weights, predictions), atol=1e-3)


@given(SIZES, SIZES, SIZES, DTYPES, RNGS)
def test_products(n, m, d, dtype, rng):
    A, B = rng.random((n, d), dtype), rng.random((m, d), dtype)
    close(norms.between(A, B, pairwise.PRODUCTS), A @ B.T)


@given(SIZES, st.integers(1, 4), DTYPES, RNGS)
def test_isotop_steps(n, p, dtype, rng):
    delta, spacings = 4 * rng.random((n, n), dtype), 0.5 + rng.random(n, dtype)
    stimuli, Y = rng.random((6, p), dtype), rng.random((p, n), dtype)
    rates, widths = rng.random((2, 6), dtype)
    expected = Y.T.astype(float)
    for g, rate, width in zip(stimuli, rates, widths, strict=True):
        winner = np.linalg.norm(expected - g, axis=1).argmin()
        z = delta[winner] / (width * spacings[winner])
        expected += (rate * np.exp(-(z**2) / 2) * (z < 4))[:, None] * (g - expected)
    isotop.stimulate(delta, spacings, stimuli, rates, widths, Y)
    close(Y.T, expected)


def test_kernels_refuse_what_does_not_fit():
    A = np.ones((3, 4))
    with pytest.raises(ValueError, match="do not fit"):
        pairwise.fill_chosen(A, A, 0, np.full((3, 1), 3), np.empty((3, 1)))
    with pytest.raises(ValueError, match="do not fit"):
        pairwise.fill(A, norms.pack(A), 0, np.empty((3, 2)), 3)
