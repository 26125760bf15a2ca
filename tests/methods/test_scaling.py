"""classical_mds, spectrum and isomap."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import ortho_group
from sklearn.manifold import Isomap
from support import (
    assert_same_up_to_sign,
    box_auc,
    cloud,
    reference_table,
    unexplained,
)

import lowdim

HUB = [1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize(
    ("name", "leading", "lowest", "cailliez"),
    [
        ("eurodist", [19538377.09, 11856555.33], -2251844.3, 2132.6785),
        ("swiss", [86484.48969, 21127.44026], 0, 0),
        ("dune", [1.716266188, 1.02239805], -0.096785671, 0.28633799),
        ("iris", [627.993102, 35.82528441], 0, 0),
    ],
)
def test_values_from_r(name, leading, lowest, cailliez):
    X, metric = reference_table(name)
    fit, values = (
        lowdim.classical_mds(X, metric=metric),
        lowdim.spectrum(X, metric=metric),
    )
    assert_allclose(fit.eigenvalues, leading, rtol=1e-8)
    assert_allclose(np.sum(fit.embedding**2, axis=0), leading, rtol=1e-8)
    assert_allclose(fit.explained_variance_ratio, values[:2] / values.sum())
    assert_allclose(values[[0, 1, -1]], [*leading, lowest], rtol=1e-7)
    corrected = lowdim.classical_mds(X, metric=metric, correction="cailliez")
    assert corrected.correction_constant == pytest.approx(cailliez, rel=1e-7)


@pytest.mark.parametrize("correction", ["lingoes", "cailliez"])
@pytest.mark.parametrize("n", [20, 300])
def test_a_correction_is_the_least_that_suffices(correction, n):
    X, options = cloud(n), {"metric": "chebyshev", "correction": correction}
    fit = lowdim.classical_mds(X, **options)
    values = lowdim.spectrum(X, **options)
    assert (
        np.abs(values[-2:]).max() < 1e-7 * values[0]
    )  # Both are 0: one is centring's.
    assert_allclose(fit.eigenvalues, values[:2])
    assert_allclose(fit.transform(X), fit.embedding, atol=1e-7)


def test_a_hub_fits_in_no_euclidean_space():
    assert_allclose(lowdim.spectrum(HUB, metric="precomputed"), [2, 2, 0, -0.25])
    with pytest.warns(lowdim.DataWarning, match="Only 2 of the 3"):
        fit = lowdim.classical_mds(HUB, 3, metric="precomputed")
    assert_array_equal(fit[:, 2], 0)
    for correction, constant in (("lingoes", 0.25), ("cailliez", 0.3660)):
        fit = lowdim.classical_mds(HUB, metric="precomputed", correction=correction)
        assert fit.correction_constant == pytest.approx(constant, abs=1e-4)


@pytest.mark.parametrize("X", [cloud(300), lowdim.datasets.open_box().data])
def test_classical_mds_is_pca(X):
    expected = pdist(lowdim.pca(X, 3).embedding)
    assert_allclose(pdist(lowdim.classical_mds(X, 3).embedding), expected, atol=1e-10)
    given = lowdim.classical_mds(pdist(X), 3, metric="precomputed")
    assert_allclose(pdist(given.embedding), expected, atol=1e-8)


@pytest.mark.parametrize("method", [lowdim.classical_mds, lowdim.isomap])
def test_distances_give_the_same_map_as_vectors(method):
    X, new = cloud(150), cloud(9, seed=1)
    fit, given = method(X), method(squareform(pdist(X)), metric="precomputed")
    assert_allclose(given.embedding, fit.embedding, atol=1e-7)
    assert_allclose(given.transform(cdist(new, X)), fit.transform(new), atol=1e-7)


@pytest.mark.parametrize(
    "method", [lowdim.pca, lowdim.classical_mds, lowdim.isomap, lowdim.kernel_pca]
)
@settings(max_examples=15)
@given(n=st.integers(12, 150), d=st.integers(2, 30), seed=st.integers(0, 999))
def test_rotation_translation_and_row_order_change_nothing(method, n, d, seed):
    X, rng = cloud(n, d, seed), np.random.default_rng(seed)
    order, turn = rng.permutation(n), ortho_group.rvs(d, random_state=rng)
    moved = (X @ turn + 100 * rng.normal(size=d))[order]
    assert_same_up_to_sign(method(moved), method(X)[order], 1e-6)


def test_isomap_equals_scikit_learns(build):
    X, new = (lowdim.datasets.swiss_roll(n, rng=n).data for n in (900, 50))
    fit, peer = lowdim.isomap(X, 9, 3), Isomap(n_neighbors=9, n_components=3).fit(X)
    assert_same_up_to_sign(fit, peer.embedding_, 1e-7)
    assert_same_up_to_sign(fit.transform(new), peer.transform(new), 1e-7)
    paths = squareform(peer.dist_matrix_, checks=False)
    r = np.corrcoef(paths, pdist(fit.embedding))[0, 1]
    assert fit.residual_variance == pytest.approx(1 - r**2)


def test_isomap_takes_the_algebraically_largest_eigenvalues():
    angles = np.arange(6) * np.pi / 3
    with pytest.warns(lowdim.DataWarning, match="second argument is k"):
        fit = lowdim.isomap(np.column_stack([np.cos(angles), np.sin(angles)]), 2, 3)
    assert_allclose(fit.eigenvalues, [6, 6, 1.5])


def test_isomap_compacts_the_box_more_than_curvilinear_sammon():
    X = lowdim.datasets.open_box().data
    opened = lowdim.sammon(X, metric=lowdim.Curvilinear(8))
    assert box_auc(lowdim.isomap(X, 8)) < box_auc(opened)


def test_landmarks_estimate_the_figures_of_all_rows():
    roll = lowdim.datasets.swiss_roll(2500)
    exact, fit = lowdim.isomap(roll.data), lowdim.isomap(roll.data, landmarks=600)
    assert (exact.exact, exact.landmarks) == (True, None)
    assert (fit.exact, len(fit.landmarks)) == (False, 600)
    assert_allclose(fit.eigenvalues, exact.eigenvalues, rtol=0.1)
    assert unexplained(roll.flat, fit) < 0.001
    assert "~" in repr(fit)


def test_k_must_leave_a_row_out():
    with pytest.raises(ValueError, match="60 rows to link, so k must be at most 59"):
        lowdim.isomap(cloud(), 60)
