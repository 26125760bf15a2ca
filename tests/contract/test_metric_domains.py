"""A metric outside its domain is refused or doubted, in every function that has one."""

import time

import numpy as np
import pytest
from catalogue import METHODS, assert_close, rows
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import lowdim
from lowdim._data.spaces.metrics import FORMULAS

X = rows(30, 6)
FUNCTIONS = {method.name: method for method in METHODS if method.takes("metric")} | {
    "distances": lowdim.distances,
    "neighbors": lowdim.neighbors,
    "quantize": lambda X, metric: lowdim.quantize(X, 2, metric=metric),
    "quality": lambda X, metric: lowdim.quality(X, rows(len(X), 2), metric=metric),
    "stress": lambda X, metric: lowdim.stress(X, rows(len(X), 2), metric=metric),
}
EVERYWHERE = pytest.mark.parametrize("call", FUNCTIONS.values(), ids=list(FUNCTIONS))


@EVERYWHERE
def test_bray_curtis_is_meant_for_amounts(call):
    with pytest.warns(lowdim.DataWarning) as caught:
        call(np.vstack([X, -X[0] / 2]), metric="braycurtis")
    assert sum("meant for amounts" in str(each.message) for each in caught) == 1


def test_so_it_is_in_new_rows():
    fit = lowdim.sammon(X, metric="braycurtis")
    with pytest.warns(lowdim.DataWarning, match="meant for amounts"):
        fit.transform(X - 15)


@pytest.mark.parametrize(
    ("metric", "table", "message"),
    [
        ("jaccard", X, "has no zeros"),
        ("dice", X, "has no zeros"),
        ("hamming", X, "do not repeat"),
        ("mahalanobis", rows(30, 26), "nearly equally far"),
        ("cosine", X[:, :1], "always 0 or 2"),
        ("correlation", X[:, :2], "always 0 or 2"),
        ("haversine", np.radians(lowdim.datasets.cities().data), "np.degrees"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_metric_that_can_say_nothing_of_the_table_warns(metric, table, message):
    with pytest.warns(lowdim.DataWarning, match=message):
        lowdim.distances(table, metric=metric)


@EVERYWHERE
def test_mahalanobis_needs_more_rows_than_columns(call):
    with pytest.raises(ValueError, match="too few rows"):
        call(rows(20, 19), metric="mahalanobis")


def test_a_wide_table_is_refused_without_its_covariance():
    start = time.process_time()
    with pytest.raises(ValueError, match="too few rows"):
        lowdim.distances(rows(20, 40_000), metric="mahalanobis")
    assert time.process_time() - start < 20  # The covariance would take hours.


def test_a_wide_table_of_low_rank_has_mahalanobis_distances(tmp_path):
    wide = X @ rows(6, 200)
    expected = cdist(X, X, "mahalanobis", VI=np.linalg.inv(np.cov(X.T)))
    assert_allclose(lowdim.distances(wide, metric="mahalanobis"), expected, atol=1e-7)
    fit = lowdim.sammon(wide, metric="mahalanobis")
    fit.save(tmp_path / "fit.npz")
    assert_close(lowdim.load(tmp_path / "fit.npz").transform(wide), fit, 1e-6)


def test_few_landmarks_do_not_make_all_rows_equally_far_apart():
    table = rows(300, 20)
    fit = lowdim.classical_mds(table, 9, metric="mahalanobis", landmarks=10)
    expected = lowdim.distances(table, metric="mahalanobis")
    places = fit[fit.landmarks]
    assert_close(cdist(places, places), expected[fit.landmarks][:, fit.landmarks], 1e-6)


def test_a_row_that_is_constant_but_for_rounding_has_no_correlation():
    with pytest.raises(ValueError, match="constant, such as row 30"):
        lowdim.distances([*X, [0.3, 0.1 + 0.2] * 3], metric="correlation")


@pytest.mark.parametrize(
    "metric", ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
)
def test_two_empty_rows_are_at_zero(metric):
    D = lowdim.distances([[0, 0, 0], [1, 0, 1], [0, 0, 0]], metric=metric)
    assert D[0, 2] == 0 and np.isfinite(D).all()


@pytest.mark.parametrize(
    "metric", [*FORMULAS, lambda a, b: 1 + abs(a - b).sum()], ids=lambda m: str(m)[:15]
)
def test_a_row_is_at_zero_from_itself_as_a_new_row_too(metric):
    table = rows(30, 16) * np.random.default_rng(0).integers(0, 3, (30, 16))
    table = {"aitchison": X, "haversine": X[:, :2]}.get(metric, table)
    assert_array_equal(lowdim.neighbors(table, metric=metric).query(table, 1)[1], 0)
    fit = lowdim.classical_mds(table, metric=metric)
    assert_close(fit.transform(table), fit, 1e-9)
