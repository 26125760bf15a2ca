"""A metric that is only entered in FORMULAS works everywhere."""

import numpy as np
import pytest
from catalogue import NEED_VECTORS, assert_close, every, rows, taking
from scipy.spatial.distance import cdist

import lowdim
from lowdim._data.spaces.direct import Direct
from lowdim._data.spaces.formulas import Norm
from lowdim._data.spaces.metrics import FORMULAS


class OfLogarithms(Norm):
    sparse_order = None

    def lift(self, rows):
        return np.log(rows)


class Lorentzian(Direct):
    def prepare(self, reference):
        return reference

    def between(self, rows, reference, m):
        return np.log1p(np.abs(rows[:, None] - reference[:m])).sum(axis=2)


DEFINITIONS = {
    "logarithmic": lambda a, b: np.linalg.norm(np.log(a / b)),
    "lorentzian": lambda a, b: np.log1p(np.abs(a - b)).sum(),
}
X, NEW = rows(60), rows(8, seed=1)


@pytest.fixture(params=DEFINITIONS)
def metric(request, monkeypatch):
    monkeypatch.setitem(FORMULAS, "logarithmic", OfLogarithms())
    monkeypatch.setitem(FORMULAS, "lorentzian", Lorentzian())
    return request.param


def test_its_distances_and_neighbours_are_those_of_its_definition(metric):
    D = cdist(X, X, DEFINITIONS[metric])
    assert_close(lowdim.distances(X, metric=metric), D, 1e-12)
    assert_close(lowdim.neighbors(X, 5, metric=metric).indices, D.argsort()[:, 1:6], 0)


@every(taking("metric"))
def test_every_method_maps_under_it(method, metric, tmp_path):
    fit = method.quietly(X, metric=metric)
    if method.name not in {"som", "multiscale_sne", "tsne", "rda", *NEED_VECTORS}:
        D = cdist(X, X, DEFINITIONS[metric])
        assert_close(fit, method.quietly(D, metric="precomputed"), 1e-3)
    assert lowdim.quality(X, fit).auc > 0.2
    fit.save(tmp_path / "fit")
    assert_close(lowdim.load(tmp_path / "fit").transform(NEW), fit.transform(NEW), 0)
    assert np.isfinite(fit.novelty(NEW)).all()


@pytest.mark.parametrize("kind", ["kmeans", "neural_gas"])
def test_quantize_assigns_rows_to_their_nearest_prototype_under_it(metric, kind):
    codebook = lowdim.quantize(X, 6, metric=metric, method=kind)
    nearest = cdist(NEW, codebook.prototypes, DEFINITIONS[metric]).argmin(axis=1)
    assert_close(codebook.encode(NEW), nearest, 0)
    assert len(np.unique(codebook.encode(X))) == 6
