import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics.pairwise import haversine_distances
from support import cloud

import lowdim
from lowdim._data.spaces.direct import Presence
from lowdim._data.spaces.metrics import FORMULAS

ALIASES = {"manhattan": "cityblock", "matching": "hamming"}
NOT_IN_SCIPY = {
    "haversine",
    "hellinger",
    "chisquare",
    "aitchison",
    "gower",
    "mixed",
    "nan_euclidean",
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", sorted(set(FORMULAS) - NOT_IN_SCIPY))
def test_named_metrics_equal_scipys(name, dtype, build):
    X = np.maximum(cloud(230, 9) + 0.5, 0).astype(dtype)
    rows = X != 0 if isinstance(FORMULAS[name], Presence) else X.astype(float)
    D = lowdim.distances(X, metric=name)
    assert D.dtype == dtype
    assert_array_equal(D, D.T)
    expected = squareform(pdist(rows, ALIASES.get(name, name)))
    assert_allclose(D, expected, atol=50 * np.finfo(dtype).eps * expected.max())


@pytest.mark.parametrize("order", [0.02, 0.3, 0.5, 1, 2, 2.5, 7, np.inf])
@pytest.mark.parametrize("unit", [1e-80, 1, 1e80])
def test_minkowski_of_any_order_in_any_unit(order, unit, build):
    X = cloud(20, 40)
    expected = np.linalg.norm(X[:, None] - X, order, axis=2)
    D = lowdim.distances(X * unit, metric=lowdim.Minkowski(order))
    assert_allclose(D / unit, expected, rtol=1e-10)


def test_bray_curtis_with_negative_entries_equals_scipys():
    X = cloud()
    with pytest.warns(lowdim.DataWarning, match="meant for amounts"):
        D = lowdim.distances(X, metric="braycurtis")
    assert_allclose(D, squareform(pdist(X, "braycurtis")))


def test_haversine_gives_kilometres():
    X = lowdim.datasets.cities().data
    expected = 6371.0088 * haversine_distances(np.radians(X))
    assert_allclose(lowdim.distances(X, metric="haversine"), expected, atol=1e-6)
    with pytest.raises(ValueError, match="swapped"):
        lowdim.distances(X[:, ::-1], metric="haversine")


def test_a_callable_is_given_two_rows():
    X = cloud(15)
    D = lowdim.distances(X, metric=lambda a, b: abs(a[1] - b[1]))
    assert_allclose(D, np.abs(X[:, 1, None] - X[:, 1]))


@pytest.mark.parametrize("value", [np.nan, np.inf, -1.0])
def test_a_callable_must_give_a_distance(value):
    with pytest.raises(ValueError, match=f"The metric gave {value}"):
        lowdim.sammon(cloud(15), metric=lambda a, b: value if a[0] > 1 else 1.0)


@pytest.mark.parametrize("metric", ["braycurtis", "correlation", "hellinger"])
def test_rows_of_zeros_are_named(metric):
    X = np.abs(cloud())
    X[[3, 17]] = 0
    with pytest.raises(ValueError, match="rows 3, 17"):
        lowdim.distances(X, metric=metric)


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean"])
def test_a_metrics_parameters_are_those_of_the_fit(metric):
    X, new = cloud(40), 3 * cloud(7, seed=1)
    fitted = {"VI": np.linalg.inv(np.cov(X.T))}
    fitted = fitted if metric == "mahalanobis" else {"V": X.var(axis=0, ddof=1)}
    given = lowdim.classical_mds(cdist(X, X, metric, **fitted), metric="precomputed")
    fit = lowdim.classical_mds(X, 5, metric=metric)
    assert_allclose(cdist(fit.transform(new), fit), cdist(new, X, metric, **fitted))
    assert_allclose(fit.eigenvalues[:2], given.eigenvalues)


def test_condensed_and_square_are_alike():
    condensed = pdist(cloud())
    assert_array_equal(
        lowdim.distances(condensed, metric="precomputed"), squareform(condensed)
    )
    with pytest.raises(ValueError, match="no N gives"):
        lowdim.distances(condensed[1:], metric="precomputed")


def test_asymmetry_of_one_ulp_is_accepted():
    D = squareform(pdist(cloud())).astype(np.float32)
    D[2, 5] = np.nextafter(D[2, 5], np.float32(np.inf))
    assert_allclose(lowdim.distances(D, metric="precomputed"), D, rtol=1e-6)


@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [
        ([(2, 5)], 99, r"not symmetric.*\(2, 5\)"),
        ([(2, 5), (5, 2)], -1, r"negative.*\(2, 5\)"),
        ([(4, 4)], 1, r"diagonal.*\(4, 4\)"),
        ([(2, 5), (5, 2)], np.nan, "NaN at row 2, column 5"),
    ],
)
def test_a_flawed_matrix_has_its_worst_pair_named(cells, value, message):
    D = squareform(pdist(cloud()))
    D[tuple(zip(*cells, strict=True))] = value
    with pytest.raises(ValueError, match=message):
        lowdim.classical_mds(D, metric="precomputed")


def test_proportional_rows_have_no_jensen_shannon_distance():
    X = np.outer(np.linspace(0.1, 7, 30), [1, 2, 3])
    assert lowdim.distances(X, metric="jensenshannon").max() < 1e-7
    for bad in ([0, 0, 0], [1, -1, 2]):
        with pytest.raises(ValueError, match="such as row 30"):
            lowdim.distances([*X, bad], metric="jensenshannon")


@pytest.mark.parametrize("order", [100, 2000])
def test_a_high_minkowski_order_does_not_underflow(order):
    X = [[0, 0], [1e-5, 1e-5], [1, 0]]
    expected = [1e-5 * 2 ** (1 / order), 1, 1 - 1e-5]
    found = lowdim.distances(X, metric=lowdim.Minkowski(order))
    assert_allclose(squareform(found), expected)


@pytest.mark.parametrize("name", ["dice", "minkowski", "seuclidean"])
def test_a_function_is_not_mistaken_for_scipys_of_the_same_name(name):
    def manhattan(a, b):
        return np.abs(a - b).sum()

    manhattan.__name__, X = name, cloud(12, 3)
    assert_allclose(lowdim.distances(X, metric=manhattan), cdist(X, X, "cityblock"))
