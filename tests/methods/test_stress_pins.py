"""Pinned rows in the three stress methods."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from support import cloud

import lowdim

METHODS = {
    "sammon": lowdim.sammon,
    "ratio": lowdim.metric_mds,
    "interval": partial(lowdim.metric_mds, model="interval"),
    "nonmetric": lowdim.nonmetric_mds,
}
every = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)

SITES = np.random.default_rng(0).uniform(0, 100, (80, 2)) + np.array([5e5, 6e6])
D = cdist(SITES, SITES)


def only(places, rows):
    pins = np.full(places.shape, np.nan)
    pins[rows] = places[rows]
    return pins


@every
@pytest.mark.parametrize("mirror", [1, -1])
def test_three_surveyed_sites_give_back_all_the_others(method, mirror):
    sites = SITES * (1, mirror)
    fit = method(D, metric="precomputed", pin=only(sites, [3, 40, 77]))
    assert_array_equal(fit[[3, 40, 77]], sites[[3, 40, 77]])
    assert_allclose(fit, sites, rtol=0, atol=0.5)
    assert_allclose(fit.transform(D[:9]), fit[:9], rtol=0, atol=1e-4)


def test_short_ranges_alone_are_enough():
    fit = lowdim.metric_mds(
        np.where(D < 35, D, np.nan), metric="precomputed", pin=SITES[:4]
    )
    assert_allclose(fit, SITES, rtol=0, atol=0.5)


@every
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_map_grows_around_its_old_rows(method, form, tmp_path):
    X = cloud(150)
    old = method(X[:100])
    grown = method(form(X), pin=old)
    assert_array_equal(grown[:100], old)
    placed = np.vstack([old, old.transform(X[100:])])
    assert grown.stress == pytest.approx(lowdim.stress(X, grown), rel=1e-3)
    assert grown.stress <= lowdim.stress(X, placed, kind=grown._stress_kind)
    grown.save(tmp_path / "fit")
    assert_array_equal(lowdim.load(tmp_path / "fit").transform(X), grown.transform(X))
    assert_allclose(grown.inverse_transform(grown), X, atol=1e-6)


@every
def test_a_spring_lets_only_the_changed_row_go(method):
    moved = SITES.copy()
    moved[7] = SITES.mean(axis=0) + 40 * np.sign(SITES.mean(axis=0) - SITES[7])
    fit = method(moved, pin=SITES, stiffness=1)
    assert np.linalg.norm(fit[7] - moved[7]) < 2
    assert_allclose(np.delete(fit, 7, 0), np.delete(SITES, 7, 0), rtol=0, atol=0.5)
    assert_allclose(method(moved, pin=SITES, stiffness=1e6), SITES, rtol=0, atol=0.01)


@every
@pytest.mark.parametrize("stiffness", [np.inf, 1])
def test_pins_hold_among_landmarks(method, stiffness, monkeypatch):
    monkeypatch.setattr("lowdim._methods.base.points.MOST_ADDED", 5)
    fit = method(SITES, pin=only(SITES, slice(20)), landmarks=40, stiffness=stiffness)
    assert not fit.exact and fit.point_stress.shape == (80,) and fit.stress < 0.01
    assert_allclose(fit, SITES, rtol=0, atol=1)
    assert stiffness == 1 or np.array_equal(fit[:20], SITES[:20])


def test_labelled_pins_pair_by_label_and_others_are_skipped():
    frame = pd.DataFrame(SITES, [f"s{at}" for at in range(80)])
    fit = lowdim.sammon(frame.iloc[:60], pin=frame.iloc[::-7])
    assert_allclose(fit, SITES[:60], rtol=0, atol=0.01)
    assert_array_equal(fit[58], SITES[58])
    with pytest.raises(ValueError, match="share no label"):
        lowdim.sammon(frame.iloc[:60], pin=frame.iloc[60:])


def test_float32_rows_and_equal_rows_keep_exact_pins():
    X = (SITES - SITES[0]).astype(np.float32).repeat(2, axis=0)
    pins = only(SITES.repeat(2, axis=0), [0, 10, 21])
    fit = lowdim.sammon(X, pin=pins)
    assert_array_equal(fit[[0, 10, 21]], pins[[0, 10, 21]])
    assert_allclose(fit, SITES.repeat(2, axis=0), rtol=0, atol=0.1)


@every
def test_pins_on_one_spot_give_a_map(method):
    fit = method(SITES, pin=np.ones((2, 2)))
    assert_array_equal(fit[:2], 1)
    assert lowdim.quality(SITES, fit).auc > 0.7


def test_only_a_stress_without_units_takes_its_size_from_the_pins():
    assert_allclose(
        lowdim.nonmetric_mds(SITES, pin=SITES[:9] / 1e3), SITES / 1e3, rtol=0, atol=1e-3
    )
    with pytest.raises(ValueError, match="Rescale the pins"):
        lowdim.sammon(SITES, pin=SITES[:9] / 1e3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pin": np.ones((80, 3))}, "3 columns"),
        ({"pin": np.ones((81, 2))}, "81 rows"),
        ({"pin": np.full((80, 2), np.nan)}, "no place"),
        ({"pin": [[1, np.nan]]}, "only some axes"),
        ({"pin": [[1, np.inf]]}, "infinity"),
        ({"pin": SITES, "stiffness": 0}, "above 0"),
        ({"pin": SITES, "prototypes": 9}, "only one"),
        ({"stiffness": 1}, "needs pin"),
    ],
)
def test_bad_pins_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.sammon(SITES, **options)


def test_new_rows_follow_pins_that_are_of_another_minimum():
    corners = 10 * np.eye(6).repeat(20, axis=0) + 0.1 * cloud(120, 6)
    for order in ([0, 1, 2, 3, 4, 5], [0, 3, 1, 4, 2, 5], [0, 2, 4, 1, 3, 5]):
        angles = np.pi / 3 * np.repeat(order, 20)
        ring = 8 * np.column_stack([np.cos(angles), np.sin(angles)])
        fit = lowdim.metric_mds(corners, pin=only(ring, slice(None, None, 10)))
        assert np.linalg.norm(fit - ring, axis=1).max() < 3


@every
@pytest.mark.parametrize("options", [{}, {"stiffness": 1}, {"landmarks": 30}], ids=str)
def test_a_copy_of_a_pinned_row_lies_on_it(method, options):
    X = cloud(60, 8)
    pins = 1.2 * method(X, init="random", n_init=1, rng=1).embedding
    fit = method(np.vstack([X, X[:20]]), pin=pins, **options)
    assert_allclose(fit[60:], fit[:20], atol=1e-9)
