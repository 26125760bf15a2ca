"""Rows that lack many values link nothing that is far apart."""

import numpy as np
import pytest
from catalogue import EIGENMAPS, assert_close, every
from support import unexplained

import lowdim
from lowdim._graph import linking

pytestmark = pytest.mark.filterwarnings("ignore:The neighbour graph has")

GRAPHS = EIGENMAPS | {"isomap", "cda", "isotop"}
METRICS = pytest.mark.parametrize("metric", ["gower", "nan_euclidean"])


def with_blank_rows(count):
    """The first rows have only their first cell."""
    X = np.random.default_rng(0).normal(size=(400, 5))
    X[:, 0] = X[:, 0].round(1 if count > 1 else 0)
    X[:count, 1:] = np.nan
    return X


@every(among=GRAPHS)
@METRICS
@pytest.mark.parametrize("count", [1, 40])
def test_nearly_blank_rows_leave_the_others_links_as_they_are(method, metric, count):
    X = with_blank_rows(count)
    X[[-1, -2], 0] = -5, 5  # The range is that of the full rows.
    fit, alone = (method.quietly(rows, metric=metric) for rows in (X, X[count:]))
    assert_close(fit.graph[count:, count:].toarray(), alone.graph.toarray(), 1e-9)
    assert_close(fit.transform(X), fit, 1e-3)


@METRICS
@pytest.mark.parametrize("how", ["exact", "given", "large", "radius"])
def test_they_shorten_no_path(metric, how, monkeypatch):
    X, options = with_blank_rows(40), {"metric": metric}
    X[[-1, -2], 0] = -5, 5
    if how == "large":
        monkeypatch.setattr(linking, "EXACT_SEARCH_ROWS", 100)
    if how == "given":
        options["neighbors"] = lowdim.neighbors(X, 20, metric=metric)
    if how == "radius":
        options["radius"] = np.quantile(lowdim.distances(X[40:], metric=metric), 0.02)
    graph = lowdim.isomap(X, landmarks=300, **options).graph
    assert np.diff((graph > 0).indptr)[:40].max() == 1


def test_rows_that_lack_one_cell_of_three_do_not_join_a_rolls_folds(tmp_path):
    roll = lowdim.datasets.swiss_roll(1500)
    X = roll.data.copy()
    X[range(60), np.arange(60) % 3] = np.nan
    fit = lowdim.isomap(X, metric="nan_euclidean")
    assert unexplained(roll.flat[60:], fit[60:]).max() < 0.01
    modes = lowdim.laplacian_eigenmaps(X, metric="nan_euclidean")
    assert abs(np.corrcoef(modes[60:, 0], roll.flat[60:, 0])[0, 1]) > 0.95
    modes.save(tmp_path / "modes")
    assert_close(lowdim.load(tmp_path / "modes").transform(X), modes, 0)
    assert np.mean(modes.novelty(roll.data + 0.01) < 1) > 0.9
