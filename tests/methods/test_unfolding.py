"""CCA, CDA and Isotop, on the lecture's open box and on real data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_digits
from support import box_auc, cloud, crossings, standardized_abalone, unexplained

import lowdim

BOX = lowdim.datasets.open_box()


@pytest.mark.parametrize("seed", range(3))
def test_cca_and_cda_tear_the_box_open(seed):
    assert box_auc(lowdim.cca(BOX.data, rng=seed)) >= 0.73
    assert box_auc(lowdim.cda(BOX.data, 8, rng=seed)) >= 0.72


def test_isotop_unfolds_the_box_whole():
    fits = [lowdim.isotop(BOX.data, 8, rng=seed) for seed in range(10)]
    assert sum(crossings(fit, BOX.edges) == 0 for fit in fits) >= 9
    assert box_auc(fits[0]) >= 0.72


@pytest.mark.parametrize(
    ("method", "on_digits", "on_abalone"),
    [(lowdim.cca, 0.41, 0.67), (lowdim.cda, 0.44, 0.675), (lowdim.isotop, 0.30, 0.46)],
)
def test_quality_on_real_data(method, on_digits, on_abalone):
    digits = load_digits().data
    assert lowdim.quality(digits, method(digits)).auc >= on_digits
    fit = method(standardized_abalone(), prototypes=200)
    auc = lowdim.quality(fit.codebook.prototypes, fit.prototype_embedding).auc
    assert auc >= on_abalone


@pytest.mark.parametrize("weighting", ["step", "exponential"])
def test_stress_is_that_of_the_last_neighbourhood(weighting):
    X = cloud(120)
    fit = lowdim.cca(X, neighborhood=(1, 0.3), weighting=weighting)
    delta, d = pdist(X), pdist(fit.embedding)
    assert fit.reach == pytest.approx(0.3 * np.quantile(delta, 0.9), rel=1e-3)
    F = d <= fit.reach if weighting == "step" else np.exp(-d / fit.reach)
    errors = F * (delta - d) ** 2
    assert fit.stress == pytest.approx(np.sqrt(errors.sum() / np.sum(F * delta**2)))
    assert_allclose(fit.point_stress, squareform(errors).sum(axis=1) / errors.sum() / 2)


def test_cca_keeps_a_plane_with_its_outliers():
    X = np.vstack([cloud(100, 2), [[4e3, 1e3], [-2e3, 5e3]]])
    assert_allclose(pdist(lowdim.cca(X).embedding), pdist(X), rtol=0.01, atol=0.01)


@pytest.mark.parametrize("init", ["auto", "random"])
@pytest.mark.parametrize("method", [lowdim.cca, lowdim.cda])
@pytest.mark.parametrize("distance", [30, 1e3, 1e6])
def test_outliers_do_not_spoil_the_rest(method, distance, init):
    X = np.pad(BOX.data, ((0, 0), (0, 5)))
    outliers = distance * np.eye(8)[2:]
    fit = method(np.vstack([X, outliers]), init=init)
    assert box_auc(fit[: len(X)]) >= 0.68
    assert np.linalg.norm(fit[len(X) :] - fit[0], axis=1).min() > distance / 2


def test_cda_is_cca_on_curvilinear_distances():
    same = lowdim.cca(BOX.data, metric=lowdim.Curvilinear(8))
    assert_allclose(lowdim.cda(BOX.data, 8).embedding, same.embedding)


@pytest.mark.parametrize("landmarks", [None, 800])
def test_cda_unrolls_the_roll(landmarks):
    roll = lowdim.datasets.swiss_roll(2000)
    assert unexplained(roll.flat, lowdim.cda(roll.data, landmarks=landmarks)) < 0.001


@pytest.mark.parametrize("method", [lowdim.cda, lowdim.isotop])
def test_distances_or_a_graph_serve_as_well_as_vectors(method):
    D = squareform(pdist(BOX.data))
    dense = method(D, 8, metric="precomputed")
    sparse = method(dense.graph, metric="precomputed")
    assert min(box_auc(dense), box_auc(sparse)) >= 0.71
    assert_allclose(dense.transform(D[:9]), dense[:9], atol=1e-9)
    with pytest.raises(ValueError, match="no features to map back to"):
        dense.inverse_transform(dense[:1])


@pytest.mark.parametrize(
    "method", [lowdim.cca, lowdim.cda, lowdim.isotop, lowdim.sammon]
)
@pytest.mark.parametrize("base", ["chebyshev", "manhattan", lowdim.Minkowski(0.5)])
@pytest.mark.parametrize("prototypes", [None, 150])
def test_every_map_follows_the_roll_under_every_norm(method, base, prototypes):
    t = np.random.default_rng(0).uniform((1, 0), (2.2, 3), (500, 2)) * (np.pi, 1)
    X = np.column_stack([t[:, 0] * np.cos(t[:, 0]), t[:, 1], t[:, 0] * np.sin(t[:, 0])])
    has_graph = method in (lowdim.cda, lowdim.isotop)
    metric = base if has_graph else lowdim.Curvilinear(base=base)
    fit = method(X, metric=metric, prototypes=prototypes)
    assert lowdim.quality(X, fit).trustworthiness(10) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"neighborhood": 0.5}, "a pair"),
        ({"neighborhood": (0.1, 1)}, "must shrink"),
        ({"neighborhood": (1, 0)}, "above 0"),
        ({"weighting": "gaussian"}, "'step', 'exponential'"),
        ({"epochs": 0}, "at least 1"),
    ],
)
def test_bad_schedules_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lowdim.cca(cloud(), **options)


@pytest.mark.parametrize("method", [lowdim.cca, lowdim.cda])
@pytest.mark.parametrize("shape", [(300, 100), (30, 5), (5, 4)])
def test_an_imperfect_map_never_has_a_perfect_stress(method, shape):
    X = np.random.default_rng(0).normal(size=shape)
    fit = method(X)
    assert fit.stress > 0.01
    assert np.sum(pdist(fit.embedding) <= fit.reach) >= len(X) / 4


def test_the_schedule_ends_where_distances_that_are_all_alike_are_in_reach():
    X = np.random.default_rng(0).normal(size=(300, 100))
    assert lowdim.cca(X).reach > pdist(X).min()
    assert lowdim.cca(X[:, :2]).stress < 1e-3


def test_a_second_table_is_told_which_cca_this_is():
    with pytest.raises(TypeError, match="not canonical correspondence analysis"):
        lowdim.cca(np.ones((20, 5)), np.ones((20, 2)))
