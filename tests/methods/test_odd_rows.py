"""A few rows apart from the others neither take over a map nor get lost in it."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_s_curve

import lowdim
from lowdim._graph import linking

CURVE = make_s_curve(1500, random_state=0)[0]
NOISE = np.random.default_rng(0).normal(size=(30, 3))

METHODS = {
    "laplacian": lowdim.laplacian_eigenmaps,
    "diffusion": lowdim.diffusion_map,
    "ltsa": partial(lowdim.lle, k=12, method="ltsa"),
    "modified": partial(lowdim.lle, k=12, method="modified"),
}
ODD = {
    "a group": [0, 0, 4] + 0.05 * NOISE[:8],
    "a close group": [0, 1, 2.4] + 0.005 * NOISE[:8],
    "five groups": (6 * np.eye(5, 3) - 6 * np.eye(5, 3, -3)).repeat(6, 0) + NOISE / 20,
    "one row": np.array([[0, 0, 50]]),
    "scattered rows": 50 * NOISE,
}


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("odd", ODD)
def test_the_curve_fills_the_map_as_it_does_alone(name, odd):
    X = np.vstack([CURVE, ODD[odd]])
    fit, alone = METHODS[name](X), METHODS[name](CURVE)
    for axis in (0, 1):
        assert abs(np.corrcoef(fit[:1500, axis], alone[:, axis])[0, 1]) > 0.99
    assert (np.ptp(fit[:1500], axis=0) > 0.6 * np.ptp(fit.embedding, axis=0)).all()
    assert_array_equal(fit.transform(X), fit)


@pytest.mark.parametrize("name", ["laplacian", "diffusion"])
def test_a_group_lies_just_outside_and_by_the_rows_that_it_is_near(name):
    fit = METHODS[name](np.vstack([CURVE, ODD["a group"]]))
    curve, width = fit[:1500], np.ptp(fit[:1500], axis=0).max()
    assert ((fit[1500:] > curve.max(0)) | (fit[1500:] < curve.min(0))).any(1).all()
    nearest = cdist([[0, 0, 4]], CURVE).argmin()
    assert cdist(fit[1500:], curve[[nearest]]).max() < 0.4 * width
    assert cdist(fit.transform([[0, 0, 4]]), fit[1500:]).min() < 0.1 * width


def test_a_thin_branch_keeps_its_axis():
    cloud = np.random.default_rng(0).normal(size=(1500, 3))
    branch = np.outer(np.linspace(2, 14, 60), [1, 0, 0])
    axis = lowdim.laplacian_eigenmaps(np.vstack([cloud, branch]))[:, 0]
    assert abs(np.corrcoef(axis[1510:-10], np.arange(40))[0, 1]) > 0.95
    assert np.ptp(axis[1500:]) > 0.9 * np.ptp(axis)


@pytest.mark.parametrize("name", ["laplacian", "diffusion"])
def test_a_lone_outlier_stays_on_the_walk_among_its_nearest_rows(name):
    far, fit = [[1e4, 0, 0]], METHODS[name](np.vstack([CURVE, [0, 0, 1e4]]))
    for row, place in [([[0, 0, 1e4]], fit[-1]), (far, fit.transform(far)[0])]:
        nearest = fit[cdist(row, CURVE)[0].argsort()[:10]]
        leeway = 0.02 * np.ptp(fit[:1500], axis=0)
        assert (nearest.min(0) - leeway < place).all()
        assert (place < nearest.max(0) + leeway).all()


@pytest.mark.parametrize("seed", [0, 1])
def test_far_groups_stay_outside_a_large_cda(seed, monkeypatch):
    monkeypatch.setattr(linking, "EXACT_SEARCH_ROWS", 1000)
    X = np.random.default_rng(seed).normal(size=(6000, 20)) * ([3, 2] + [0.3] * 18)
    X[range(50), 2 + np.arange(50) // 5] += 100
    Y = lowdim.cda(X, landmarks=1000).embedding
    radii = np.linalg.norm(Y - np.median(Y, axis=0), axis=1)
    assert radii[:50].min() > np.quantile(radii[50:], 0.999)
