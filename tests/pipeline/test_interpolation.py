import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_swiss_roll
from support import cloud, unexplained

import lowdim

WITH_PROTOTYPES = [
    lowdim.classical_mds,
    lowdim.isomap,
    lowdim.metric_mds,
    lowdim.nonmetric_mds,
    lowdim.sammon,
    lowdim.cca,
    lowdim.cda,
    lowdim.isotop,
]


def roll(n, seed):
    X, t = make_swiss_roll(n, noise=0.05, random_state=seed)
    return X, np.column_stack([(t * np.hypot(1, t) + np.arcsinh(t)) / 2, X[:, 1]])


@pytest.fixture(scope="module", params=["neighbors", "data"])
def unrolled(request):
    return lowdim.cda(roll(5000, 0)[0], prototypes=600, links=request.param)


def test_prototypes_unroll_new_rows_and_roll_them_back(unrolled):
    assert unexplained(roll(5000, 0)[1][::4], unrolled[::4]) < 0.005
    X, flat = roll(1000, 1)
    Y = unrolled.transform(X)
    assert unexplained(flat, Y) < 0.005
    assert np.median(np.linalg.norm(unrolled.inverse_transform(Y) - X, axis=1)) < 0.25


def test_both_directions_are_continuous(unrolled):
    t = np.linspace(5, 14, 20_000)
    path = np.column_stack([t * np.cos(t), 3 + t, t * np.sin(t)])
    Y = unrolled.transform(path)
    for a, b in ((path, Y), (Y, unrolled.inverse_transform(Y))):
        steps = [np.linalg.norm(np.diff(x, axis=0), axis=1) for x in (a, b)]
        assert np.max(steps[1] / steps[0]) < 3


@pytest.mark.parametrize("method", WITH_PROTOTYPES)
def test_prototypes_and_their_places_map_to_each_other(method):
    X = cloud(300)
    fit = method(X, prototypes=40)
    prototypes, places = fit.codebook.prototypes, fit.prototype_embedding
    assert (fit.shape, places.shape, fit.exact) == ((300, 2), (40, 2), False)
    assert_allclose(fit.transform(prototypes), places, atol=1e-9)
    assert_allclose(fit.inverse_transform(places), prototypes, atol=1e-9)
    assert_allclose(fit.transform(X), fit.embedding, atol=1e-9)
    assert "40 prototypes" in repr(fit)


@pytest.mark.parametrize("p", [1, 2, 3, 5])
@pytest.mark.parametrize("m", [6, 50])
def test_a_flat_sheet_is_exact_everywhere(p, m, build):
    rng = np.random.default_rng(p)
    basis = np.linalg.qr(rng.normal(size=(9, p)))[0].T
    X, far = cloud(200, p) @ basis + 7, 5 * cloud(50, p, seed=1) @ basis + 7
    fit = lowdim.classical_mds(X, p, prototypes=m)
    Y = fit.transform(far)
    assert_allclose(cdist(Y, fit.embedding), cdist(far, X), atol=1e-6)
    assert_allclose(fit.inverse_transform(Y), far, atol=1e-6)


@pytest.mark.parametrize("p", [1, 2])
def test_no_row_lands_inside_a_tear(p):
    """A ring, or a tube, is slit open. Rows on the slit belong at either end."""
    angle, height = np.random.default_rng(0).uniform(0, (2 * np.pi, 2), (20_000, 2)).T
    X = np.column_stack([np.cos(angle), np.sin(angle), height * (p - 1)])
    codebook = lowdim.quantize(X, 40 * p**3)
    x, y, z = codebook.prototypes.T
    slit = np.column_stack([np.arctan2(y, x), z])[:, :p]
    fit = lowdim.cca(X, p, prototypes=codebook, init=slit, neighborhood=(0.3, 0.1))
    assert np.ptp(fit[:, 0]) > 6
    gaps = np.linalg.norm(
        fit.embedding - fit.prototype_embedding[fit.codebook.labels], axis=1
    )
    cell = np.linalg.norm(X - fit.codebook.decode(fit.codebook.labels), axis=1)
    assert gaps.max() < 1.5 * cell.max()


def test_the_date_line_is_no_tear():
    rng = np.random.default_rng(0)
    X = rng.uniform((-10, 170), (10, 190), (1500, 2))
    X[:, 1] = (X[:, 1] + 180) % 360 - 180
    fit = lowdim.cca(X[:300], metric="haversine")
    on_map = lowdim.distances(fit.transform(X[300:]))
    assert_allclose(on_map, lowdim.distances(X[300:], metric="haversine"), atol=60)


def test_data_links_join_each_rows_two_nearest_prototypes():
    X = cloud(2000, 2)
    fit = lowdim.isomap(X, prototypes=25, links="data")
    first, second = np.argsort(cdist(X, fit.codebook.prototypes), axis=1)[:, :2].T
    linked = np.zeros((25, 25), bool)
    linked[first, second] = linked[second, first] = True
    lengths = cdist(fit.codebook.prototypes, fit.codebook.prototypes)
    assert_allclose(fit.graph.toarray(), linked * lengths)


def test_a_codebook_is_used_as_given_whatever_its_column_order():
    X = pd.DataFrame(cloud(200), columns=list("abcde"))
    codebook = lowdim.quantize(X, 30)
    fit = lowdim.classical_mds(X, prototypes=codebook)
    assert_array_equal(fit.codebook.prototypes, codebook.prototypes)
    reordered = lowdim.classical_mds(X[list("edcba")], prototypes=codebook)
    assert_allclose(reordered.embedding, fit.embedding, atol=1e-7)
    with pytest.raises(ValueError, match="same columns"):
        lowdim.classical_mds(X.rename(columns={"a": "z"}), prototypes=codebook)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prototypes": 61}, "X has 60 rows"),
        ({"prototypes": 2.5}, "whole number"),
        ({"prototypes": 20, "landmarks": 30}, "only one"),
        ({"prototypes": 5, "k": 5}, "at most 4"),
        ({"prototypes": 20, "metric": "precomputed"}, "only distances"),
        ({"links": "data"}, "needs prototypes"),
        ({"links": "data", "prototypes": 20, "k": 5}, "replaces k"),
    ],
)
def test_options_that_conflict_are_refused(options, message):
    X = lowdim.distances(cloud()) if "metric" in options else cloud()
    with pytest.raises((TypeError, ValueError), match=message):
        lowdim.isomap(X, **options)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "canberra"])
def test_wide_rows_get_the_same_patches_without_their_slopes(metric, monkeypatch):
    X = np.sin(
        lowdim.datasets.swiss_roll(200).data
        @ np.random.default_rng(0).normal(size=(3, 40))
        / 20
    )
    found = []
    for wide in (1000, 10):
        monkeypatch.setattr("lowdim._methods.base.interpolation.WIDE", wide)
        fit = lowdim.cca(X[:150], metric=metric)
        found.append(np.hstack([Y := fit.transform(X), fit.inverse_transform(Y)]))
    np.testing.assert_allclose(*found, atol=1e-6)


def test_a_few_wide_rows_take_less_memory_than_the_fit():
    X = np.random.default_rng(0).normal(size=(103, 20_000))
    tracemalloc.start()
    try:
        fit = lowdim.cca(X[3:], workers=1)
        held, peak = tracemalloc.get_traced_memory()
        tracemalloc.reset_peak()
        fit.inverse_transform(fit.transform(X[:3], workers=1), workers=1)
        assert tracemalloc.get_traced_memory()[1] - held < peak
    finally:
        tracemalloc.stop()
