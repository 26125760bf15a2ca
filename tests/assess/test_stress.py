import numpy as np
import pytest
from scipy.spatial.distance import pdist
from stress_support import plain_stress
from support import cloud

import lowdim

KINDS = ["sammon", "metric", "interval", "kruskal"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("weighted", [False, True])
def test_stress_matches_its_definition(kind, weighted):
    X = cloud(50).round()
    X[1] = X[0]
    delta, Y = pdist(X), cloud(50)[:, :2]
    weights = np.arange(len(delta)) % 3.0 if weighted else None
    assert lowdim.stress(X, Y, kind=kind, weights=weights) == pytest.approx(
        plain_stress(kind, delta, Y, weights), 1e-9
    )
    delta[::7] = np.nan
    found = lowdim.stress(delta, Y, kind=kind, weights=weights, metric="precomputed")
    assert found == pytest.approx(plain_stress(kind, delta, Y, weights), 1e-9)


def test_the_defaults_are_a_results_own_settings():
    X = cloud(25).round()
    fit = lowdim.nonmetric_mds(
        X, metric="manhattan", ties="secondary", weights=np.arange(300) % 3, n_init=1
    )
    assert lowdim.stress(X, fit) == pytest.approx(fit.stress)
    assert lowdim.stress(X, fit, ties="primary") < 0.99 * fit.stress


@pytest.mark.parametrize("kind", KINDS)
def test_the_standard_error_is_the_spread_of_estimates(kind):
    X = cloud(700)
    exact = lowdim.stress(X, X[:, :2], kind=kind)
    estimates = [
        lowdim.stress(X, X[:, :2], kind=kind, sample=150, rng=seed)
        for seed in range(40)
    ]
    error = np.mean([estimate.standard_error for estimate in estimates])
    assert not hasattr(exact, "standard_error")
    assert np.std(estimates) == pytest.approx(error, 0.35)
    assert np.mean(estimates) == pytest.approx(exact, abs=error)


def test_a_large_table_is_sampled():
    X = cloud(50_000, 3)
    estimate = lowdim.stress(X, X[:, :2])
    assert 0 < estimate.standard_error < 0.05 * estimate


@pytest.mark.parametrize(
    ("Y", "options", "message"),
    [
        (np.zeros((9, 2)), {}, "same rows"),
        (np.zeros((10, 2)), {"kind": "kruskal"}, "one spot"),
        (np.eye(10), {"kind": "strain"}, "kind must be"),
        (np.eye(10), {"ties": "primary"}, "only to kind='kruskal'"),
        (np.eye(10), {"weights": np.zeros(45)}, "No pair"),
    ],
)
def test_bad_arguments(Y, options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.stress(cloud(10), Y, **options)
