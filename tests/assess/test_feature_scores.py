import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from support import cloud, read_csv

import lowdim

DUNE = read_csv("dune").to_numpy(float)
SITES = cloud(20, 2) + 5


@pytest.mark.parametrize("form", [np.array, csr_array, lambda X: da.from_array(X, 7)])
def test_both_kinds_equal_their_definitions(form):
    assert_allclose(
        lowdim.feature_scores(form(DUNE), SITES),
        np.corrcoef(DUNE.T, SITES.T)[:-2, -2:],
    )
    assert_allclose(
        lowdim.feature_scores(form(DUNE), SITES, kind="weighted"),
        [np.average(SITES, axis=0, weights=species) for species in DUNE.T],
    )


@pytest.mark.parametrize(("unit", "offset"), [(1e-25, 0), (1e25, 0), (1, 1.7e9)])
def test_correlations_ignore_units_and_offsets_over_many_blocks(unit, offset):
    X = cloud(200_000)
    Y = X[:, :2] + X[:, 2:4]
    scores = lowdim.feature_scores(X * unit + offset, Y * unit + offset)
    assert_allclose(scores, np.corrcoef(X.T, Y.T)[:-2, -2:], atol=1e-7)


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_features_and_axes_that_do_not_vary(form):
    X = form(np.column_stack([np.full(20, 0.1), np.zeros(20), DUNE[:, 0]]))
    Y = np.column_stack([SITES[:, 0], np.full(20, 0.3)])
    assert_array_equal(lowdim.feature_scores(X, Y) != 0, [[0, 0], [0, 0], [1, 0]])
    assert_allclose(lowdim.feature_scores(X, Y, kind="weighted")[1], Y.mean(axis=0))


def test_float32_stays_float32():
    assert lowdim.feature_scores(DUNE.astype(np.float32), SITES).dtype == np.float32


def test_bad_arguments():
    with pytest.raises(ValueError, match="negative at row 0, column 0"):
        lowdim.feature_scores(DUNE - 9, SITES, kind="weighted")
    with pytest.raises(ValueError, match="same rows"):
        lowdim.feature_scores(DUNE, SITES[1:])
    with pytest.raises(ValueError, match="kind must be"):
        lowdim.feature_scores(DUNE, SITES, kind="species")


@pytest.mark.parametrize("kind", ["correlation", "weighted"])
def test_a_category_gives_a_centroid_for_each_level(kind):
    X = read_csv("dune_env")[["Management", "A1"]]
    X["wet"] = pd.Categorical(["no", "yes"] * 10, ["yes", "unseen", "no"], ordered=True)
    X.iloc[0, 0] = None
    found = lowdim.feature_scores(X, SITES, kind=kind, as_frame=True)
    uses = [f"Management={use}" for use in ("BF", "HF", "NM", "SF")]
    assert list(found.index) == [*uses, "A1", "wet=yes", "wet=no"]
    assert list(found.columns) == ["axis1", "axis2"]
    assert_allclose(
        found[:4], pd.DataFrame(SITES, X.index).groupby(X.Management).mean()
    )
    assert_allclose(found.loc["wet=no"], SITES[::2].mean(axis=0))
    assert_allclose(found[4:5], lowdim.feature_scores(X[["A1"]], SITES, kind=kind))


@pytest.mark.parametrize("kind", ["correlation", "weighted"])
@pytest.mark.parametrize("lost", [False, True])
def test_whole_weights_score_as_repeated_rows_do(kind, lost):
    counts, X = np.arange(20) % 3 + 1, np.where(np.eye(20, 30) * lost, np.nan, DUNE)
    fit = lowdim.pca(DUNE, sample_weight=counts)
    repeated = (each.repeat(counts, axis=0) for each in (X, fit.embedding))
    assert_allclose(
        lowdim.feature_scores(X, fit, kind=kind),
        lowdim.feature_scores(*repeated, kind=kind),
    )


def test_species_averages_of_a_correspondence_analysis_are_its_columns():
    fit = lowdim.correspondence_analysis(DUNE)
    assert_allclose(
        lowdim.feature_scores(DUNE, fit, kind="weighted"),
        fit.column_embedding * np.sqrt(fit.eigenvalues),
    )


def test_a_sparse_constant_has_no_direction_however_its_sums_round():
    X = csr_array(np.ones((1000, 1)) * np.linspace(0.1, 9, 40))
    assert not lowdim.feature_scores(X, cloud(1000, 2)).any()
