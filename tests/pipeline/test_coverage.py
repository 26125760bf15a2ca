"""Past 10,000 rows, landmarks miss no group, and stand for the right numbers."""

import warnings
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

import lowdim
from lowdim._data.source import read_source
from lowdim._graph.landmarks.coverage import covering_sample

STRESS = [lowdim.sammon, lowdim.metric_mds, lowdim.nonmetric_mds]
BY_LANDMARKS = {
    method.__name__: method
    for method in [*STRESS, lowdim.cca, lowdim.cda, lowdim.isotop, lowdim.isomap]
} | {
    "classical_mds": partial(lowdim.classical_mds, metric="manhattan"),
    "sammon_curved": partial(lowdim.sammon, metric=lowdim.Curvilinear()),
    "sammon_scaled": partial(lowdim.sammon, metric="seuclidean"),
    "kernel_pca": lowdim.kernel_pca,
}


def normal(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def bridging(method, *args, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The neighbour graph has")
        return method(*args, **options)


def sample_of(X, m, seed=0, **options):
    rng = np.random.default_rng(seed)
    return covering_sample(read_source(X, "euclidean"), m, rng, **options)


def test_data_without_far_rows_keeps_the_random_sample():
    sample = sample_of(normal(20_000, 20), 500)
    assert sample.masses is None
    drawn = np.random.default_rng(0).choice(20_000, 500, replace=False)
    assert_array_equal(sample.rows, np.sort(drawn))


def test_sums_by_mass_are_unbiased_and_steadier_than_a_random_samples():
    X = np.exp(1.5 * normal(11_000, 2))
    squares = np.sum(X**2, axis=1)
    samples = [sample_of(X, 400, seed) for seed in range(30)]
    means = [np.mean(each.masses * squares[each.rows]) for each in samples]
    assert {len(np.unique(each.rows)) for each in samples} == {400}
    assert np.mean(means) == pytest.approx(squares.mean(), rel=0.08)
    assert np.std(means) < 0.3 * squares.std() / np.sqrt(400)


def test_a_long_tail_does_not_crowd_out_a_small_group():
    X = normal(30_000, 3)
    X[:1500] *= 300
    X[-30:] += 15
    assert all(sample_of(X, 2000, seed).rows[-1] >= 29_970 for seed in range(5))


@pytest.mark.parametrize("name", BY_LANDMARKS)
def test_thirty_rows_among_equal_ones_are_mapped_exactly(name):
    X, at = np.zeros((50_000, 5)), np.arange(30) * 1601 + 7
    X[at] = normal(30, 5)
    fit = BY_LANDMARKS[name](X)
    distinct = np.append(0, at)
    assert fit.exact
    assert len(np.unique(fit.embedding, axis=0)) == 31
    assert np.corrcoef(pdist(X[distinct]), pdist(fit[distinct]))[0, 1] > 0.3
    assert_allclose(fit.transform(X[distinct]), fit[distinct], atol=1e-8)
    if hasattr(fit, "point_stress"):
        assert fit.point_stress.shape == (50_000,)
        assert fit.point_stress.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", ["isomap", "classical_mds", "kernel_pca"])
def test_repeated_rows_weigh_as_they_do_in_a_small_fit(name):
    X = normal(25, 4)[np.random.default_rng(1).geometric(0.12, 200) % 25]
    small, large = (BY_LANDMARKS[name](np.tile(X, (n, 1))) for n in (1, 60))
    assert_allclose(pdist(large[:200]), pdist(small), atol=5e-3)
    for figure in ("gamma", "explained_variance_ratio"):
        assert getattr(large, figure, 0) == pytest.approx(
            getattr(small, figure, 0), 1e-4
        )


@pytest.mark.parametrize("method", STRESS[:2])
def test_the_stress_of_repeated_rows_is_that_of_all_pairs(method):
    X = normal(25, 4)[np.random.default_rng(1).geometric(0.12, 200) % 25]
    fit = method(np.tile(X, (60, 1)))
    assert fit.stress == pytest.approx(
        lowdim.stress(X, fit[:200], kind=fit._stress_kind)
    )
    assert fit.stress < 1.05 * method(X).stress


@pytest.fixture(scope="module")
def with_far_group():
    X = normal(12_000, 4) * [3, 2, 0.1, 0.1]
    X[:30] = 0.5 * X[:30] + [0, 0, 100, 0]
    return X


# Scaling gives no axis to so little variance, however many landmarks it has.
@pytest.mark.parametrize("name", sorted(BY_LANDMARKS.keys() - {"kernel_pca"}))
def test_a_far_group_gets_a_place_of_its_own(with_far_group, name):
    X = with_far_group
    fit = bridging(BY_LANDMARKS[name], X, landmarks=600)
    assert len(fit.landmarks) == 600
    assert np.sum(fit.landmarks < 30) >= (1 if name in ("cda", "isotop") else 10)
    nearest = np.argsort(cdist(fit[:30], fit), axis=1)[:, 1:6]
    assert np.mean(nearest < 30) > 0.9
    if name not in ("classical_mds", "isomap", "sammon_scaled"):
        assert lowdim.quality(X[30:1000], fit[30:1000]).auc > 0.7


def test_a_far_group_does_not_bias_the_figures(with_far_group):
    X = with_far_group
    for method in STRESS[:2]:
        fit = method(X, landmarks=600)
        assert fit.stress == pytest.approx(lowdim.stress(X, fit, sample=None), 0.2)
    variances = np.linalg.eigvalsh(np.cov(X.T))[:-3:-1]
    scaling = lowdim.classical_mds(X, metric=lowdim.Minkowski(2.0001), landmarks=600)
    assert_allclose(scaling.eigenvalues / len(X), variances, rtol=0.15)
    kernel = lowdim.kernel_pca(X, landmarks=600)
    assert kernel.gamma == pytest.approx(0.5 / X.var(axis=0).sum(), 0.1)


@pytest.mark.filterwarnings("ignore:.* alone, so the map")
@pytest.mark.parametrize("name", sorted(BY_LANDMARKS.keys() - {"sammon_scaled"}))
def test_a_lone_outlier_does_not_spoil_the_map(name):
    X = normal(10_500, 4) * [3, 2, 0.1, 0.1]
    clean = BY_LANDMARKS[name](X, landmarks=300)
    X[-1, 3] = 1e6
    fit = bridging(BY_LANDMARKS[name], X, landmarks=300)
    before, after = (lowdim.quality(X[:500], Y[:500]).auc for Y in (clean, fit))
    assert after > before - 0.05


def test_a_model_learns_from_the_few_rows_that_differ(monkeypatch):
    monkeypatch.setattr("lowdim._graph.landmarks.sampling.MOST_TRAINING_ROWS", 200)
    X = np.zeros((50_000, 4))
    X[-30:] = np.abs(normal(30, 2)) @ np.abs(normal(2, 4, seed=1))
    fit = lowdim.nmf(X, 2)
    assert_allclose(fit.inverse_transform(fit[-30:]), X[-30:], atol=0.02)


def test_medoids_and_dimensions_find_thirty_rows_among_equal_ones():
    X = np.zeros((300_000, 5))
    X[:30] = normal(30, 5)
    for metric in ("canberra", lowdim.Curvilinear()):
        assert len(np.unique(lowdim.quantize(X, 10, metric=metric).labels)) == 10
    assert lowdim.intrinsic_dimension(X) == lowdim.intrinsic_dimension(X[:31])


def with_a_group_off_the_plane(size, seed):
    X = normal(10_100, 6, seed) * (3, 2, 1, 1, 1, 1)
    X[:size] = X[:size] * (0, 0, 0, 0, 6, 6) + (0, 0, 40, 0, 0, 0)
    return X


def test_a_far_landmark_pulls_only_for_the_rows_that_it_stands_for():
    fit = lowdim.metric_mds(
        with_a_group_off_the_plane(200, 0), landmarks=2000, n_init=1
    )
    replay = fit._placer.inner
    is_far = replay.space.rows[replay.pivots, 2] > 20
    steps, logs = np.arange(len(is_far)), np.log(replay.rates)
    usual = np.interp(steps[is_far], steps[~is_far], logs[~is_far])
    # They are 1/16 of the landmarks, and 1/50 of the rows.
    assert np.exp(np.median(logs[is_far] - usual)) == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("seed", range(2))
def test_a_small_far_group_still_pulls_itself_into_shape(seed):
    X = with_a_group_off_the_plane(60, seed)
    fit = lowdim.sammon(X, landmarks=1000, n_init=1)
    assert lowdim.stress(X[:60], fit[:60], kind="sammon") < 0.42


def test_a_metric_learns_its_scales_without_the_far_rows():
    X = normal(10_100, 2)
    X[:30, 0] += 1e3
    fit = lowdim.classical_mds(X, metric="seuclidean", landmarks=300)
    assert_allclose(fit[30:].std(axis=0), 1, rtol=0.2)


def test_the_best_of_several_descents_is_replayed():
    def stress(seed, n_init):
        X = 5 * normal(12, 12, seed).repeat(50, axis=0) + normal(600, 12, seed)
        return lowdim.metric_mds(X, landmarks=200, n_init=n_init).stress

    assert np.mean([stress(seed, None) / stress(seed, 1) for seed in range(6)]) < 0.998
