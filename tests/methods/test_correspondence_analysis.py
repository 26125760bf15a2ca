"""Methods and metrics for counts. The fixed values are from R's vegan."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from scipy.stats import chi2_contingency
from support import assert_same_up_to_sign, read_csv

import lowdim

DUNE = read_csv("dune").to_numpy()


def by_svd(X, p):
    P = X / X.sum()
    r, c = P.sum(axis=1), P.sum(axis=0)
    U, S, Vt = np.linalg.svd((P - np.outer(r, c)) / np.sqrt(np.outer(r, c)), False)
    return (U * S)[:, :p] / np.sqrt(r)[:, None], (Vt.T * S)[:, :p] / np.sqrt(c)[:, None]


def test_the_inertia_of_the_dune_meadows():
    fit = lowdim.correspondence_analysis(DUNE, 3)
    assert_allclose(fit.eigenvalues, [0.5360051228, 0.4001436192, 0.2597929925])
    assert_allclose(fit.eigenvalues / fit.explained_variance_ratio, 2.115263754)
    assert_allclose(chi2_contingency(DUNE).statistic / DUNE.sum(), 2.115263754)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("d", [30, 700])
def test_rows_and_columns_are_in_principal_coordinates(form, d):
    rng = np.random.default_rng(0)
    gaps = np.subtract.outer(rng.random(80), rng.random(d))
    X = rng.poisson(4 * np.exp(-30 * gaps**2))
    fit = lowdim.correspondence_analysis(form(X), 3)
    assert_same_up_to_sign(
        np.vstack([fit, fit.column_embedding]), np.vstack(by_svd(X, 3)), 1e-7
    )


def test_all_axes_keep_the_chi_square_distances_and_give_the_profiles_back():
    fit = lowdim.correspondence_analysis(DUNE, 20)
    assert fit.eigenvalues[-1] == 0 and not fit[:, -1].any()
    assert_allclose(cdist(fit, fit), lowdim.distances(DUNE, metric="chisquare"))
    profiles = DUNE / DUNE.sum(axis=1, keepdims=True)
    assert_allclose(
        fit.inverse_transform(fit.transform(7 * DUNE)), profiles, atol=1e-12
    )


def test_an_empty_column_takes_no_part():
    fit = lowdim.correspondence_analysis(np.insert(DUNE, 4, 0, axis=1))
    expected = lowdim.correspondence_analysis(DUNE)
    assert_allclose(fit.transform(np.insert(DUNE, 4, 9, axis=1)), expected)
    assert_allclose(fit.column_embedding, np.insert(expected.column_embedding, 4, 0, 0))
    with pytest.raises(ValueError, match="Row 0 of X is empty"):
        fit.transform(np.eye(1, 31, 4))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_empty_rows_and_negative_counts_are_named(form):
    with pytest.raises(ValueError, match="Row 5 of X is empty"):
        lowdim.correspondence_analysis(form(np.insert(DUNE, 5, 0, axis=0)))
    with pytest.raises(ValueError, match=r"Negative.* at row 5, column 0"):
        lowdim.correspondence_analysis(form(np.insert(DUNE, 5, -1, axis=0)))


def test_blocks_that_share_no_column_warn():
    with pytest.warns(lowdim.DataWarning, match="share no column"):
        fit = lowdim.correspondence_analysis(sparse.block_diag([DUNE, DUNE[:9]]))
    assert fit.eigenvalues[0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("metric", "eigenvalues"),
    [
        ("hellinger", [3.22848521, 2.110137385]),
        ("chisquare", [13.09284555, 10.12463767]),
    ],
)
def test_the_metrics_for_counts_are_vegans(metric, eigenvalues):
    assert_allclose(lowdim.classical_mds(DUNE, metric=metric).eigenvalues, eigenvalues)


def test_chi_square_keeps_the_column_sums_of_the_whole_table():
    fit = lowdim.classical_mds(DUNE, 9, metric="chisquare", landmarks=10)
    expected = lowdim.distances(DUNE, metric="chisquare")[fit.landmarks][
        :, fit.landmarks
    ]
    places = fit.transform(DUNE[fit.landmarks])
    assert_allclose(cdist(places, places), expected, atol=1e-9)


def test_aitchison_is_the_spread_of_the_log_ratios():
    X = DUNE[:6] + 0.5
    expected = pdist(X, lambda a, b: np.log(a / b).std() * np.sqrt(30))
    found = lowdim.distances(X * np.arange(1, 7)[:, None], metric="aitchison")
    assert_allclose(found[np.triu_indices(6, 1)], expected)
    with pytest.raises(ValueError, match="pseudocount"):
        lowdim.distances(DUNE, metric="aitchison")


@pytest.mark.parametrize("metric", ["hellinger", "chisquare", "aitchison"])
def test_prototypes_under_these_metrics_are_shares(metric):
    X = DUNE + 0.5
    codebook = lowdim.quantize(X, 3, metric=metric)
    assert_allclose(codebook.prototypes.sum(axis=1), 1)
    assert codebook.error == pytest.approx(codebook.history[-1])


def test_a_table_without_association_has_no_axes():
    X = np.outer(np.arange(1, 21), np.arange(7) % 4)
    for form in (np.asarray, sparse.csr_array):
        fit = lowdim.correspondence_analysis(form(X))
        assert not fit.embedding.any() and not fit.explained_variance_ratio.any()


@pytest.mark.parametrize("d", [2**24, 2**31 - 1])
def test_too_many_columns_for_the_memory_are_refused_at_once(d, monkeypatch):
    monkeypatch.setattr("lowdim._core.machine.available_memory", lambda: 2**31)
    X = sparse.csr_array(([1.0, 2, 3], ([0, 1, 2], [0, 5, d - 1])), shape=(3, d))
    with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB.*Drop the columns"):
        lowdim.correspondence_analysis(X)


def test_a_negative_count_is_refused_in_a_column_that_took_no_part():
    fit = lowdim.correspondence_analysis(np.insert(DUNE, 4, 0, axis=1))
    with pytest.raises(ValueError, match=r"Negative.*column 4"):
        fit.transform(np.insert(DUNE, 4, -1, axis=1))
