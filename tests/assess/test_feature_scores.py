import dask.array as da
import numpy as np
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
