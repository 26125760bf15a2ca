"""Rows that a metric cannot tell apart are one vertex, and no others are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.datasets import load_digits

import lowdim
from lowdim._data.spaces.keys import first_equal
from lowdim._data.spaces.vector_space import vector_space
from lowdim._graph.copies import distinct

DIGITS = load_digits().data[:150]
COPIES = DIGITS.repeat(12, axis=0)
RNG = np.random.default_rng(0)
NOISE, FACTORS = RNG.normal(size=COPIES.shape), RNG.integers(1, 99, (len(COPIES), 1))

BLURRED = {
    "times noise": (COPIES * (1 + 1e-9 * NOISE), "euclidean"),
    "rounded": (COPIES * (1 + 1e-7 * NOISE), "euclidean"),
    "plus noise": (COPIES + 1e-9 * NOISE, "manhattan"),
    "tiny": (1e-30 * COPIES * (1 + 1e-9 * NOISE), "euclidean"),
    "gower": (COPIES * (1 + 1e-9 * NOISE), "gower"),
    "braycurtis": (COPIES * (1 + 1e-9 * NOISE), "braycurtis"),
    "cosine": (COPIES * FACTORS, "cosine"),
    "single": (np.float32(COPIES / 7 * FACTORS), "cosine"),
    "sparse": (csr_array(COPIES * FACTORS), "cosine"),
    "correlation": (COPIES * FACTORS + NOISE[:, :1], "correlation"),
    "hellinger": (COPIES * FACTORS, "hellinger"),
    "aitchison": ((COPIES + 1) * FACTORS, "aitchison"),
    "jensenshannon": (COPIES * FACTORS, "jensenshannon"),
}


@pytest.mark.parametrize("kind", BLURRED)
def test_near_copies_give_the_map_of_the_distinct_rows(kind):
    X, metric = BLURRED[kind]
    fit = lowdim.laplacian_eigenmaps(X, 20, metric=metric)
    assert_array_equal(fit, fit[::12].repeat(12, axis=0))
    distinct = lowdim.laplacian_eigenmaps(X[::12], 20, metric=metric)
    assert_allclose(fit.eigenvalues, distinct.eigenvalues, rtol=0.02)
    assert_array_equal(fit.transform(X[:200]), fit[:200])


def test_they_are_merged_among_given_distances_and_given_neighbours():
    X = BLURRED["times noise"][0][:720]
    expected = lowdim.laplacian_eigenmaps(X)
    D, nn = lowdim.distances(X), lowdim.neighbors(X, 10)
    assert nn.distances.min() > 0  # The search itself tells them apart.
    given = lowdim.laplacian_eigenmaps(D, metric="precomputed")
    assert_allclose(given.transform(D), expected, atol=1e-6)
    for neighbors in (nn, nn.graph()):
        reused = lowdim.laplacian_eigenmaps(X, neighbors=neighbors)
        assert_allclose(reused, expected, atol=1e-6)


def _unlike(kind):
    X = np.random.default_rng(0).normal(size=(400, 4))
    groups = np.arange(400)[:, None] % 20
    return {
        "offset": X + 1e9,
        "outlier": np.vstack([X[1:], [1e30] * 4]),
        "a huge column": np.hstack([X, 1e12 * groups]),
        "two far clusters": X + 1e9 * (groups % 2),
        "many scales": X * 10.0**-groups,
        "a fine line": np.linspace(1, 2, 400)[:, None] ** 20,
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        "offset",
        "outlier",
        "a huge column",
        "two far clusters",
        "many scales",
        "a fine line",
    ],
)
def test_rows_that_differ_are_not_merged(kind):
    assert len(distinct(vector_space(_unlike(kind), "euclidean"))[0]) == 400


def test_codes_that_differ_in_their_last_digit_are_different():
    X = np.column_stack([1e12 + np.arange(400), 1e12 * (np.arange(400) % 20)])
    assert len(distinct(vector_space(X, "hamming"))[0]) == 400


def test_rows_that_share_a_key_are_still_compared():
    rows = np.array([[1, np.nan], [2, 0], [1, np.nan], [2, -0.0], [3, 0]])
    assert_array_equal(first_equal(rows), [0, 1, 0, 1, 4])
    assert_array_equal(first_equal(rows, np.zeros(5, np.uint64)), [0, 1, 0, 1, 4])


def test_a_distance_of_zero_makes_no_copy_among_given_distances():
    X = np.random.default_rng(0).normal(size=(300, 5))
    X[:, 0], X[0, 1:] = np.arange(300) % 2, np.nan
    D = lowdim.distances(X, metric="nan_euclidean")
    fit = lowdim.laplacian_eigenmaps(D[:250, :250], metric="precomputed")
    assert_array_equal(fit.transform(D[:250, :250]), fit)
    assert len(np.unique(fit.transform(D[250:, :250]), axis=0)) == 50
