import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.manifold import trustworthiness
from support import cloud

import lowdim


def ranks(X):
    D = cdist(X, X) - np.eye(len(X))
    return np.argsort(np.argsort(D, kind="stable"))


@given(n=st.sampled_from([3, 4, 17, 47, 48, 49, 100]), seed=st.integers(0, 999))
def test_every_curve_equals_its_definition(build, n, seed):
    X = cloud(n, seed=seed)
    Y = X[:, 1:3]
    found, rho, r = lowdim.quality(X, Y), ranks(X), ranks(Y)
    K, larger = np.arange(1, n), np.maximum(rho, r)
    inside = (larger > 0) & (larger <= K[:, None, None])
    q_nx = inside.sum(axis=(1, 2)) / (K * n)
    r_nx = (((n - 1) * q_nx - K) / np.maximum(n - 1 - K, 1))[:-1]
    assert_allclose(found.q_nx, q_nx)
    assert_allclose(found.r_nx, r_nx, atol=1e-12)
    assert_allclose(found.lcmc, q_nx - K / (n - 1), atol=1e-12)
    assert_allclose(found.b_nx, (inside * np.sign(rho - r)).sum(axis=(1, 2)) / (K * n))
    assert found.auc == pytest.approx(np.average(r_nx, weights=1 / K[:-1]))
    for k in {1, n // 2, n - 2}:
        G = n * k * (2 * n - 3 * k - 1) if k < n / 2 else n * (n - k) * (n - k - 1)
        for score, a, b in (
            (found.trustworthiness, rho, r),
            (found.continuity, r, rho),
        ):
            assert score(k) == pytest.approx(
                1 - 2 / G * (a - k)[(b <= k) & (a > k)].sum()
            )
        assert_allclose(found.pointwise(k), inside[k - 1].sum(axis=1) / k)


@pytest.mark.parametrize("d", [5, 300])
def test_trustworthiness_equals_scikit_learns(d):
    X = cloud(300, d)
    found = lowdim.quality(X, X[:, :2])
    assert found.trustworthiness(7) == pytest.approx(
        trustworthiness(X, X[:, :2], n_neighbors=7), abs=1e-12
    )


def rank_chances(X):
    """For each row, other row and rank, the chance if ties are broken at random."""
    D = cdist(X, X).round(9) - np.eye(len(X))
    first, stop = (
        (f(D[:, None], D[:, :, None])).sum(axis=2) for f in (np.less, np.less_equal)
    )
    rank = np.arange(len(X))
    inside = (first[..., None] <= rank) & (rank < stop[..., None])
    return (inside / (stop - first)[..., None])[~np.eye(len(X), dtype=bool)]


@given(levels=st.tuples(st.integers(1, 9), st.integers(1, 9)), seed=st.integers(0, 999))
def test_ties_count_by_their_mean_over_all_orders(build, levels, seed):
    n, rng = 14, np.random.default_rng(seed)
    X, Y = (0.1 * rng.integers(count, size=(n, 2)) for count in levels)
    found, joint = lowdim.quality(X, Y), rank_chances(X).T @ rank_chances(Y)
    rho, r = np.indices((n, n))
    for k in range(1, n - 1):
        kept = joint * (np.maximum(rho, r) <= k)
        assert found.q_nx[k - 1] == pytest.approx(kept.sum() / (k * n))
        assert found.b_nx[k - 1] == pytest.approx(
            (kept * np.sign(rho - r)).sum() / (k * n)
        )
        assert found.pointwise(k).mean() == pytest.approx(found.q_nx[k - 1])
        G = n * k * (2 * n - 3 * k - 1) if k < n / 2 else n * (n - k) * (n - k - 1)
        for score, a, b in (
            (found.trustworthiness, rho, r),
            (found.continuity, r, rho),
        ):
            excess = (joint * (a - k))[(b <= k) & (a > k)].sum()
            assert score(k) == pytest.approx(1 - 2 / G * excess)


def test_a_map_on_one_spot_scores_as_chance_does():
    found = lowdim.quality(np.eye(10).repeat(30, axis=0), np.zeros((300, 2)))
    assert (found.auc, found.layout, found.density) == pytest.approx(
        (0, 0, 0), abs=1e-9
    )


@pytest.mark.parametrize(
    ("n", "sample", "tol"),
    [(10, None, 1e-9), (300, None, 1e-9), (2100, None, 0.003), (1000, 400, 0.04)],
)
def test_layout_and_density_are_spearmans_correlations(n, sample, tol):
    X = cloud(n).round(1)
    found, sides = lowdim.quality(X, X[:, 1:3], sample=sample), (X, X[:, 1:3])
    layout = spearmanr(*(pdist(Z).round(9) for Z in sides)).statistic
    radii = (np.sort(cdist(Z, Z).round(9))[:, min(15, n - 1)] for Z in sides)
    assert found.layout == pytest.approx(layout, abs=tol)
    assert found.density == pytest.approx(spearmanr(*radii).statistic, abs=2 * tol)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e9)])
def test_an_offset_changes_nothing(dtype, offset):
    X = (cloud(200, 3) + offset).astype(dtype)
    plain = X.astype(float) - offset
    assert lowdim.quality(X, X[:, :2]).auc == lowdim.quality(plain, plain[:, :2]).auc


def test_a_result_brings_its_own_metric():
    X = cloud()
    fit = lowdim.isomap(X, metric="chebyshev")
    own = lowdim.quality(X, fit.embedding, metric="chebyshev").auc
    assert lowdim.quality(X, fit).auc == own != lowdim.quality(X, fit.embedding).auc


def test_the_standard_error_is_the_spread_of_samples():
    X = cloud(600)
    samples = [lowdim.quality(X, X[:, :2], sample=50, rng=seed) for seed in range(40)]
    errors = np.array([s.auc for s in samples]) - lowdim.quality(X, X[:, :2]).auc
    claimed = np.mean([s.standard_error for s in samples])
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(claimed, rel=0.3)


def test_large_inputs_are_sampled():
    X = cloud(10_500, 3)
    found = lowdim.quality(X, X[:, :2], sample=30)
    nearest = (np.argsort(cdist(Z[found.sample], Z))[:, 1:11] for Z in (X, X[:, :2]))
    kept = [len(np.intersect1d(a, b)) / 10 for a, b in zip(*nearest, strict=True)]
    assert_allclose(found.pointwise(10), kept)
    assert "estimated from 30 rows" in repr(found)


def test_the_map_must_have_the_same_rows():
    with pytest.raises(ValueError, match="X has 60 rows and Y has 59"):
        lowdim.quality(cloud(), cloud(59))


def test_a_scaled_fit_is_judged_on_the_columns_as_it_saw_them():
    X = np.random.default_rng(0).normal(size=(80, 4)) * (1e4, 1, 1, 1e-3)
    standard, fit = X / X.std(axis=0, ddof=1), lowdim.pca(X, scale=True)
    auc = pytest.approx(lowdim.quality(standard, fit.embedding).auc)
    assert lowdim.quality(X, fit).auc == auc
    assert lowdim.quality(standard, fit).auc == auc
    assert lowdim.estimators.PCA(scale=True).fit(X).score(X) == auc
    assert lowdim.stress(X, fit) == pytest.approx(
        lowdim.stress(standard, fit.embedding)
    )
    ranking = lowdim.compare(X, ["pca"], scale=True)
    assert (ranking.auc["pca"], ranking.metric) == (auc, "seuclidean")
    ranking = lowdim.compare(X, ["pca", "sammon"], scale=True)
    assert ranking.auc["pca"] == lowdim.quality(X, fit.embedding).auc
    assert "metric='euclidean'" in repr(ranking)


def test_a_precomputed_kernel_is_judged_in_its_feature_space():
    X = np.random.default_rng(0).normal(size=(80, 4)) * (3, 2, 1, 1)
    fit = lowdim.kernel_pca(X @ X.T, kernel="precomputed")
    assert lowdim.quality(X @ X.T, fit).auc == pytest.approx(lowdim.quality(X, fit).auc)


@pytest.mark.parametrize("n", [50, 193, 700])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_wide_rows_score_as_their_distances_do(n, metric):
    X = np.random.default_rng(n).normal(size=(n, 120))
    X[3] = X[n - 1]
    wide = lowdim.quality(X, X[:, :2], metric=metric)
    given = lowdim.quality(
        lowdim.distances(X, metric=metric), X[:, :2], metric="precomputed"
    )
    np.testing.assert_allclose(wide.q_nx, given.q_nx, atol=1e-5)
    assert_allclose(wide.pointwise(10), given.pointwise(10))


def test_an_uncentred_fit_and_one_with_gaps_are_judged_as_they_scaled_the_columns():
    X = np.random.default_rng(0).normal(size=(80, 4)) * (1e4, 1, 1, 1) + (0, 50, 0, 0)
    fit = lowdim.pca(X, center=False, scale=True)
    expected = pytest.approx(lowdim.quality(X / fit.scale, fit.embedding).auc)
    assert lowdim.quality(X, fit).auc == expected
    assert lowdim.quality(csr_array(X), fit).auc == expected
    X[3, 1] = np.nan
    frame = pd.DataFrame(X, columns=list("abcd"))
    fit = lowdim.pca(frame, 1, scale=True, missing="fit")
    assert lowdim.quality(frame[list("dcba")], fit).auc == lowdim.quality(X, fit).auc
