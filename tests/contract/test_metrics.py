"""Every method that takes a metric, under every kind of metric."""

import numpy as np
import pytest
from catalogue import NEED_VECTORS, assert_close, every, restore, rows, taking
from scipy.spatial.distance import cdist

import lowdim

X, NEW = rows(70, 3), rows(10, 3, seed=1)

# Each metric, and the same to SciPy.
STRAIGHT = {
    "L1": ("manhattan", {"metric": "cityblock"}),
    "L∞": ("chebyshev", {"metric": "chebyshev"}),
    "L0.5": (lowdim.Minkowski(0.5), {"metric": "minkowski", "p": 0.5}),
    "L3": (lowdim.Minkowski(3), {"metric": "minkowski", "p": 3}),
    "cosine": ("cosine", {"metric": "cosine"}),
    "braycurtis": ("braycurtis", {"metric": "braycurtis"}),
    "callable": (lambda a, b: abs(a - b).sum(), {"metric": "cityblock"}),
}
CURVED = {
    f"curvilinear {name}": lowdim.Curvilinear(12, base=base)
    for name, base in [("L2", "euclidean")]
    + [(name, STRAIGHT[name][0]) for name in ("L1", "L∞", "L0.5")]
}


def checked_fit(method, metric):
    """A map that keeps the metric's neighbours, and works both ways."""
    # The catalogue's grid is too coarse to rank neighbours.
    fit = (lowdim.som if method.name == "som" else method.quietly)(X, metric=metric)
    assert_close(fit.transform(X), fit, 1e-3)
    assert np.isfinite(restore(fit, fit.transform(NEW), NEW)).all()
    assert lowdim.quality(X, fit.embedding, metric=metric).auc > 0.4
    return fit


@every(taking("metric"))
@pytest.mark.parametrize("name", STRAIGHT)
def test_a_method_sees_the_metrics_own_distances(method, name):
    metric, by_scipy = STRAIGHT[name]
    fit = checked_fit(method, metric)
    if method.name == "som":
        nearest = cdist(X, fit.codebook, **by_scipy).min(axis=1)
        assert fit.quantization_error == pytest.approx(nearest.mean())
    elif method.name in NEED_VECTORS:
        links = fit.graph.tocoo()
        assert_close(links.data, cdist(X, X, **by_scipy)[links.coords], 1e-9)
    else:
        given = method.quietly(cdist(X, X, **by_scipy), metric="precomputed")
        assert_close(fit, given, 1e-3)


@every(lambda method: method.takes("metric") and not method.takes("k"))
@pytest.mark.parametrize("name", CURVED)
def test_a_method_follows_curvilinear_distances(method, name):
    metric = CURVED[name]
    fit = checked_fit(method, metric)
    delta = lowdim.distances(X, metric=metric)
    if method.name == "som":
        medoids = cdist(fit.codebook, X).argmin(axis=1)
        assert fit.quantization_error == pytest.approx(delta[medoids].min(0).mean())
    else:
        assert_close(fit, method.quietly(delta, metric="precomputed"), 1e-3)


@every(taking("metric"))
def test_the_diagnostics_default_to_a_results_own_metric(method):
    fit = method.quietly(X, metric="cosine")
    expected = lowdim.quality(X, fit.embedding, metric="cosine")
    assert lowdim.quality(X, fit).auc == expected.auc


@every(taking("metric"))
def test_a_function_that_is_no_metric_is_refused(method):
    with pytest.raises(ValueError, match="not symmetric"):
        method(X, metric=lambda a, b: max(a[0] - b[0], 0))
    with pytest.raises(TypeError, match="one real number"):
        method(X, metric=lambda a, b: abs(a - b))


@pytest.mark.parametrize("given", ["bray", "Bray-Curtis"])
def test_a_metric_spelled_another_way_is_suggested(given):
    with pytest.raises(ValueError, match="Did you mean 'braycurtis'"):
        lowdim.distances([[1, 2], [3, 4]], metric=given)
