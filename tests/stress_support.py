"""The stresses by their definitions, on condensed arrays of pairs."""

from functools import partial

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist

import lowdim

METHODS = {
    "sammon": lowdim.sammon,
    "metric": lowdim.metric_mds,
    "interval": partial(lowdim.metric_mds, model="interval"),
    "kruskal": lowdim.nonmetric_mds,
}


def plain_disparities(delta, d, weights, ties):
    weights = np.ones_like(d) if weights is None else weights
    _, level = np.unique(delta.round(11), return_inverse=True)
    if ties == "secondary":
        mass = np.bincount(level, weights)
        means = np.bincount(level, weights * d) / mass
        return isotonic_regression(means, weights=mass).x[level]
    order, fitted = np.lexsort((d, level)), np.empty_like(d)
    fitted[order] = isotonic_regression(d[order], weights=weights[order]).x
    return fitted


def plain_errors(kind, delta, Y, weights=None, ties="primary"):
    """Each pair's squared misfit, and the total that the stress divides by."""
    d = pdist(np.asarray(Y, float))
    w = np.ones_like(d) if weights is None else weights
    known = (w > 0) & (delta > 0 if kind == "sammon" else delta >= 0)
    delta, d, w, errors = delta[known], d[known], w[known], np.zeros(len(d))
    if kind in ("sammon", "metric"):
        w = w / delta if kind == "sammon" else w
        errors[known] = w * (delta - d) ** 2
        return errors, np.sum(w * delta**2)
    if kind == "interval":
        fitted = np.polyval(np.polyfit(delta, d, 1, w=np.sqrt(w)), delta)
    else:
        fitted = plain_disparities(delta, d, w, ties)
    errors[known] = w * (fitted - d) ** 2
    return errors, np.sum(w * d**2)


def plain_stress(kind, delta, Y, weights=None, ties="primary"):
    errors, total = plain_errors(kind, delta, Y, weights, ties)
    return (errors.sum() / total) ** (1 if kind == "sammon" else 0.5)
