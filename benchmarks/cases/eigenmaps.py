"""Laplacian eigenmaps, diffusion maps and LLE."""

import functools
import importlib

import numpy as np
import workloads
from case import Case, within

import lowdim

K = 10


def sklearn_spectral(X, solver):
    """Its count of neighbours includes the row itself."""
    importlib.import_module("pyamg")  # So that its absence is reported as such.
    from sklearn.manifold import SpectralEmbedding

    options = {"eigen_solver": solver, "random_state": 0, "n_jobs": -1}
    return SpectralEmbedding(n_neighbors=K + 1, **options).fit_transform(X)


def sklearn_lle(X, method):
    from sklearn.manifold import LocallyLinearEmbedding

    options = {"method": method, "random_state": 0, "n_jobs": -1}
    peer = LocallyLinearEmbedding(n_neighbors=K, **options)
    try:
        return peer.fit_transform(X)
    except ValueError:  # ARPACK fails on a singular matrix, and advises this.
        return peer.set_params(eigen_solver="dense").fit_transform(X)


def roughness(X, Y):
    """What an eigenmap minimizes, on one unweighted graph for both sides.

    Neither side weighs its links quite so, which leaves a few percent between two
    converged maps. The AUC would reward an unconverged mixture of many eigenvectors.
    """
    Y = np.linalg.qr(np.asarray(Y, float) - np.mean(Y, axis=0))[0]
    return np.sum((Y[lowdim.neighbors(X, K).indices] - Y[:, None]) ** 2) / K


CASES = [
    Case(
        f"{method.__name__}, {name}",
        data,
        method,
        functools.partial(sklearn_spectral, solver=solver),
        f"scikit-learn, {solver}",
        roughness,
        "roughness",
        target,
        good_enough=within(0.1),
    )
    for method in (lowdim.laplacian_eigenmaps, lowdim.diffusion_map)
    # The quickest solver on each. On Fashion-50, "amg" takes minutes.
    for name, data, solver, target in [
        ("Fashion-50", workloads.fashion_50, "lobpcg", 5),
        ("roll 200,000", lambda: workloads.roll(200_000), "amg", 2),
    ]
] + [
    Case(
        f"lle {method}, {name}",
        data,
        functools.partial(lowdim.lle, method=method),
        functools.partial(sklearn_lle, method=method),
        "scikit-learn",
        lambda X, Y: lowdim.quality(X, np.asarray(Y), sample=1000).auc,
        "AUC",
        target=5,
        good_enough=lambda ours, theirs: ours >= theirs - 0.005,
    )
    for method in ("standard", "modified", "ltsa")
    for name, data in [
        ("roll 50,000", lambda: workloads.roll(50_000)),
        ("MNIST", workloads.mnist),
    ]
]
