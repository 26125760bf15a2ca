"""An exact search is exact where float32 cannot tell the rows apart."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import lowdim
from lowdim._neighbors import tuning


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("by_cells", [False, True])
def test_clusters_below_float32s_resolution_are_searched_exactly(
    metric, by_cells, monkeypatch
):
    monkeypatch.setattr(tuning, "WORTH_CELLS", 0 if by_cells else np.inf)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 8))
    X[:60] = X[-2:].repeat(30, axis=0) + 1e-9 * rng.normal(size=(60, 8))
    nn, true = lowdim.neighbors(X, 5, metric=metric), cdist(X, X, metric)
    for found in (nn.distances, np.take_along_axis(true, nn.indices, axis=1)):
        assert_allclose(found, np.sort(true)[:, 1:6], rtol=1e-11)
