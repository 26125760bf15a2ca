"""CCA and Isotop in plain NumPy: lowdim's own rules, schedules and step counts."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph


def cca(X, epochs=30):
    rng, n = np.random.default_rng(0), len(X)
    condensed = pdist(X)
    delta, diameter = squareform(condensed), np.quantile(condensed[::50], 0.9)
    Y = np.ascontiguousarray(PCA(2).fit_transform(X).T)
    pivots = np.concatenate([rng.permutation(n) for _ in range(epochs)])
    rates = np.geomspace(0.3, 0.02, len(pivots))
    reaches = diameter * np.geomspace(1.2, 0.04, len(pivots))
    for i, rate, reach in zip(pivots, rates, reaches, strict=True):
        gaps = Y - Y[:, i, None]
        d = np.sqrt(gaps[0] ** 2 + gaps[1] ** 2) + 1e-12
        Y += rate * (d <= reach) * (delta[i] / d - 1) * gaps
    return Y.T


def isotop(X, epochs=50):
    rng, steps = np.random.default_rng(0), epochs * len(X)
    graph = kneighbors_graph(X, 10, mode="distance")
    graph = graph.maximum(graph.T)
    delta, spacings = dijkstra(graph), graph.sum(axis=1).A1 / graph.getnnz(axis=1)
    Y = np.zeros((2, len(X)))
    rates = np.geomspace(0.8, 0.02, steps)
    widths = np.geomspace(np.median(delta.max(axis=1) / spacings) / 2, 0.6, steps)
    for rate, width in zip(rates, widths, strict=True):
        gaps = rng.standard_normal((2, 1)) - Y
        winner = np.argmin(gaps[0] ** 2 + gaps[1] ** 2)
        along = delta[winner] / (width * spacings[winner])
        Y += rate * np.exp(-0.5 * np.minimum(along**2, 100)) * gaps
    return Y.T
