"""What Sammon's mapping, metric MDS and non-metric MDS have in common."""

import pickle
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.datasets import load_digits, load_iris
from stress_support import METHODS, plain_errors, plain_stress
from support import box_auc, cloud, crossings, reference_table, standardized_abalone

import lowdim


@pytest.fixture(params=METHODS)
def kind(request):
    return request.param


@pytest.fixture
def method(kind):
    return partial(METHODS[kind], n_init=1)


# The best of many starts: for Sammon by L-BFGS, and else by R's vegan 2.6.
@pytest.mark.parametrize(
    ("name", "sammon", "primary", "secondary"),
    [
        ("eurodist", 0.00939816, 0.058007, 0.059299),
        ("swiss", 0.00380932, 0.0231902, 0.0231902),
        ("dune", 0.0414882, 0.118319, 0.12022),
        ("iris", 0.00392193, 0.025214, 0.0257696),
    ],
)
def test_defaults_reach_the_best_known_stress(name, sammon, primary, secondary):
    X, metric = reference_table(name)
    found = [
        lowdim.sammon(X, metric=metric).stress,
        lowdim.nonmetric_mds(X, metric=metric).stress,
        lowdim.nonmetric_mds(X, metric=metric, ties="secondary").stress,
    ]
    assert_allclose(found, [sammon, primary, secondary], rtol=1e-3)


def test_sammon_of_abalone_is_as_good_as_thirty_epochs_of_sgd():
    assert lowdim.sammon(standardized_abalone()).stress <= 0.004332


def test_open_box():
    box = lowdim.datasets.open_box()
    assert lowdim.sammon(box.data).stress <= 0.0492
    opened = lowdim.sammon(box.data, metric=lowdim.Curvilinear(8))
    assert crossings(opened, box.edges) == 0
    assert box_auc(lowdim.isomap(box.data, 8)) < box_auc(opened)


@pytest.mark.parametrize("n", [30, 250])
@pytest.mark.parametrize("weighted", [False, True])
def test_figures_match_their_definitions(kind, method, n, weighted):
    X = cloud(n)
    delta = pdist(X)
    weights = np.random.default_rng(1).integers(4, size=len(delta)) / 3
    weights = weights if weighted else None
    fit = method(X, weights=weights)
    errors, _ = plain_errors(kind, delta, fit, weights)
    assert fit.stress == pytest.approx(plain_stress(kind, delta, fit, weights), 1e-5)
    assert_allclose(
        fit.point_stress, squareform(errors).sum(axis=1) / errors.sum() / 2, rtol=1e-3
    )
    assert fit.converged
    assert fit.n_iter == len(fit.history)
    assert fit.history[-1] == pytest.approx(fit.stress, 1e-4)


def test_the_map_is_a_local_minimum(kind, method):
    X, rng = cloud(40), np.random.default_rng(2)
    weights = rng.uniform(0.1, 3, 780)
    fit = method(X, weights=weights, tol=1e-10)
    for shift in 1e-4 * rng.normal(size=(5, *fit.shape)):
        for moved in (fit.embedding + shift, fit.embedding - shift):
            assert plain_stress(kind, pdist(X), moved, weights) > fit.stress


def test_the_map_is_centred_and_on_its_principal_axes(kind, method):
    X = cloud()
    Y = method(X, 3).embedding
    scatter = Y.T @ Y
    assert_allclose(Y.mean(axis=0), 0, atol=1e-12)
    assert_allclose(scatter, np.diag(np.sort(scatter.diagonal())[::-1]), atol=1e-9)
    if kind in ("interval", "kruskal"):
        assert np.sum(pdist(Y) ** 2) == pytest.approx(np.sum(pdist(X) ** 2))


def test_stress_does_not_rise_with_p(method):
    fits = [method(cloud(40, 4), p) for p in (1, 2, 3, 5)]
    assert [fit.shape for fit in fits] == [(40, 1), (40, 2), (40, 3), (40, 5)]
    assert np.all(np.diff([fit.stress for fit in fits]) < 0)
    assert fits[-1].stress < 1e-3


def test_twins_share_a_spot(method):
    Y = method(load_iris().data).embedding
    assert Y.shape == (150, 2)
    assert_array_equal(Y[101], Y[142])


def test_distinct_rows_that_start_together_separate(method):
    X = cloud(20)
    start = X[:, :2].copy()
    start[1] = start[0]
    fit = method(X, init=start)
    assert np.linalg.norm(fit[0] - fit[1]) > 0.1


@pytest.mark.parametrize(
    ("unit", "offset"), [(1e-25, 0), (1e6, 0), (1e25, 0), (1, 1e9)]
)
def test_units_and_offsets_change_nothing(method, unit, offset):
    X = cloud(30)
    plain, fit = method(X), method(X * unit + offset)
    assert fit.stress == pytest.approx(plain.stress, 1e-4)
    assert_allclose(fit.embedding / unit, plain.embedding, atol=0.02)


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_float32_in_any_unit(method, unit):
    X = (cloud(210) * unit).astype(np.float32)
    fit = method(X)
    assert fit.embedding.dtype == fit.transform(X[:2]).dtype == np.float32
    assert fit.stress == pytest.approx(method(cloud(210)).stress, 1e-3)


def test_precomputed_distances_give_as_good_a_map(method):
    X, new = cloud(50), cloud(5, seed=1)
    plain, fit = method(X), method(pdist(X), metric="precomputed")
    assert fit.stress == pytest.approx(plain.stress, 1e-4)
    assert_allclose(fit.transform(cdist(new, X)), plain.transform(new), atol=0.02)


def test_the_value_of_a_missing_pair_changes_nothing(method):
    delta = pdist(cloud(25))
    known = np.random.default_rng(0).random(len(delta)) < 0.7
    fit = partial(method, metric="precomputed")
    weighted = fit(delta, weights=known)
    assert_array_equal(fit(np.where(known, delta, 1e9), weights=known), weighted)
    assert_allclose(fit(np.where(known, delta, np.nan)), weighted, atol=1e-3)


def test_missing_pairs_of_a_plane_are_recovered(kind):
    delta = pdist(cloud(40, 2) / [3, 0.3])
    known = np.random.default_rng(0).random(len(delta)) < 0.5
    fit = METHODS[kind](np.where(known, delta, np.nan), metric="precomputed")
    assert_allclose(pdist(fit), delta, atol=0.1 if kind == "kruskal" else 1e-4)


def test_known_pairs_must_connect_the_rows(method):
    weights = np.kron(np.eye(2), np.ones((5, 5)))
    with pytest.raises(ValueError, match="do not connect"):
        method(cloud(10), weights=weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": np.ones(190), "prototypes": 5}, "only one"),
        ({"weights": np.ones(190), "landmarks": 5}, "exact fit"),
        ({"weights": np.ones(10)}, "entries for 5 rows"),
        ({"weights": -np.ones(190)}, "negative"),
        ({"init": np.ones((20, 3))}, "shape"),
        ({"n_init": 0}, "at least 1"),
    ],
)
def test_bad_options(method, options, message):
    with pytest.raises(ValueError, match=message):
        method(cloud(20), **options)


def test_equal_rows_are_refused(method):
    with pytest.raises(ValueError, match="nothing to map"):
        method(np.ones((6, 3)))


@pytest.mark.parametrize("n", [2, 3])
def test_the_smallest_tables_are_mapped_exactly(kind, method, n):
    with (
        pytest.warns(match="too few")
        if kind in ("interval", "kruskal")
        else nullcontext()
    ):
        fit = method(cloud(n))
    assert np.isfinite(fit.embedding).all()
    assert fit.stress < 1e-5


def test_running_out_of_iterations_warns(method):
    with pytest.warns(lowdim.LowdimWarning, match="max_iter=2"):
        fit = method(cloud(100), max_iter=2, n_init=2)
    assert (fit.converged, fit.n_iter) == (False, 2)


@pytest.mark.parametrize("options", [{}, {"landmarks": 100}, {"prototypes": 40}])
def test_new_rows_and_saved_models(kind, method, options, tmp_path):
    X, new = cloud(300, 3), cloud(100, 3, seed=1)
    fit = method(X, **options)
    placed = fit.transform(new)
    assert fit.exact == (not options)
    assert_allclose(fit.transform(X), fit.embedding, atol=1e-4)
    assert_allclose(fit.transform(X + 1e-4), fit.embedding, atol=0.1)
    assert_allclose(fit.transform(new[3:4]), placed[3:4], atol=1e-5)
    assert plain_stress(kind, pdist(new), placed) < 1.5 * method(new).stress

    fit.save(tmp_path / "fit.npz")
    for copy in (lowdim.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit))):
        assert_array_equal(copy.transform(new), placed)


def test_landmarks_come_close_to_an_exact_fit(kind, method):
    rng = np.random.default_rng(0)
    X = rng.normal(0, 3, (12, 16))[rng.integers(12, size=1200)]
    X += rng.normal(size=X.shape)
    fit = method(X, landmarks=600)
    reached = lowdim.stress(X, fit)
    assert len(fit.landmarks) == 600
    assert reached < 1.04 * method(X).stress
    assert fit.stress == pytest.approx(reached, 0.03)


@pytest.mark.parametrize(
    ("kind", "n", "landmarks"),
    [("sammon", 2600, None), ("kruskal", 600, None), ("metric", 6000, 500)],
)
def test_workers_change_no_bit(kind, n, landmarks):
    fit = partial(METHODS[kind], cloud(n), landmarks=landmarks)
    one = fit(workers=1)
    for workers in (2, 8):
        assert_array_equal(fit(workers=workers), one)


def test_the_interval_model_ignores_an_added_constant():
    points = cloud(30, 2)
    fit = lowdim.metric_mds(pdist(points) + 5, metric="precomputed", model="interval")
    assert fit.stress < 1e-5
    assert np.corrcoef(pdist(fit), pdist(points))[0, 1] > 1 - 1e-9


def test_new_rows_do_not_drift_to_the_centre_of_a_poor_map(method):
    X = np.random.default_rng(0).normal(size=(150, 12))
    fit = method(X)
    size = np.linalg.norm(fit.transform(X + 1e-3)) / np.linalg.norm(fit.embedding)
    assert size == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_annealing_finds_the_best_arrangement_of_the_digits(seed):
    """s_gd2 ends at 0.11755, and a descent from classical scaling 0.5% higher."""
    X = load_digits().data[:1000]
    assert lowdim.sammon(X, rng=seed).stress < 0.11755 * 1.001


def test_larger_tables_get_fewer_starts():
    def starts(n, **options):
        steps = []
        lowdim.sammon(cloud(n, 8), progress=steps.append, **options)
        return 1 + sum(step.stage == "restarts" for step in steps)

    assert 20 >= starts(30) > starts(150) > starts(1200) == 1
    assert starts(600, n_init=3) == 3
