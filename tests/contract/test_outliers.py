"""One odd row leaves the map of the others as it was, or a warning names it."""

import warnings

import numpy as np
import pytest
from catalogue import every
from scipy.sparse import csr_array

import lowdim

FLAT = np.random.default_rng(0).normal(size=(400, 6)) * (3, 2, *[0.05] * 4) + 20
OTHERS = np.arange(400) != 7


def auc_of_the_others(fit):
    return lowdim.quality(FLAT[OTHERS], fit.embedding[OTHERS]).auc


# These three keep no neighbourhoods of the whole table in the first place.
@every(but={"lda", "local_pca", "select_features"})
def test_one_wild_cell(method):
    options = {"n_init": 1} if method.takes("n_init") else {}
    clean = auc_of_the_others(method.quietly(FLAT, **options))
    for value in (99, 1e9):
        X = FLAT.copy()
        X[7, 3] += value
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", lowdim.LowdimWarning)
            fit = method(X, **options)
        is_named = any("row 7 " in str(each.message) for each in caught)
        assert is_named or auc_of_the_others(fit) > clean - 0.05, value


def test_a_few_rows_with_the_same_code_for_missing_are_all_named():
    X = FLAT.copy()
    X[[7, 300], 3] = 999
    for form in (X, csr_array(X)):
        with pytest.warns(lowdim.DataWarning, match="rows 7, 300 alone"):
            lowdim.pca(form)


def test_heavy_tails_alone_are_no_cause_for_a_warning():
    for seed in range(20):
        assert len(lowdim.pca(np.random.default_rng(seed).lognormal(size=(300, 5))))


def test_an_outlier_between_two_axes_is_named():
    X = np.random.default_rng(0).normal(size=(1000, 6)) * [3, 2, 0.05, 0.05, 0.05, 0.05]
    X[0, 3] += 99
    with pytest.warns(lowdim.DataWarning, match="diagonal comes from row 0 alone"):
        lowdim.classical_mds(X, metric="manhattan")
