"""lowdim inside scanpy, and on what scanpy makes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsTransformer

import lowdim

pytestmark = pytest.mark.filterwarnings("ignore", "error::lowdim.LowdimWarning")

# A little noise leaves no ties for two searches to break differently.
X = load_digits().data[:900] + np.random.default_rng(0).normal(0, 0.1, (900, 64))


def searched(transformer):
    scanpy = pytest.importorskip("scanpy")
    cells = scanpy.AnnData(X)
    scanpy.pp.neighbors(cells, use_rep="X", transformer=transformer)
    return cells.obsp


@pytest.mark.parametrize("k", [4, 15])
def test_scanpy_builds_the_same_graph_on_our_search(k):
    ours = searched(lowdim.estimators.KNeighborsTransformer(k))
    # By brute force, a row's distance to itself is rounding, and misleads scanpy.
    theirs = searched(KNeighborsTransformer(n_neighbors=k, algorithm="kd_tree"))
    for name in ("distances", "connectivities"):
        assert_allclose(ours[name].toarray(), theirs[name].toarray(), atol=1e-4)


def test_its_connectivities_give_a_good_map():
    strengths = searched(lowdim.estimators.KNeighborsTransformer(15))["connectivities"]
    fit = lowdim.multiscale_sne(strengths, metric="affinity")
    assert lowdim.quality(X, fit).auc > 0.45
