"""Isomap, classical MDS and kernel PCA where tuned code tends to lose."""

import functools
import subprocess
import sys

import numpy as np
from case import Case, same
from cases.distance_maps import spread

import lowdim


def table(n, d):
    """Noisy rows near a subspace of 12 dimensions."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(n, 12)) * np.geomspace(3, 1, 12)
    return scores @ rng.normal(size=(12, d)) + rng.normal(size=(n, d))


def ours(name, p, options, X):
    return getattr(lowdim, name)(X, p=p, **options)


def theirs(name, p, options, X):
    from sklearn.decomposition import KernelPCA
    from sklearn.manifold import ClassicalMDS, Isomap

    kind = {
        "isomap": functools.partial(Isomap, n_neighbors=10),
        "classical_mds": ClassicalMDS,
        "kernel_pca": functools.partial(KernelPCA, kernel="rbf"),
    }[name]
    model = kind(n_components=p, **options)
    model.embedding = model.fit_transform(X)
    return model


def options_for(name, d, metric):
    return {"gamma": 0.01 / d} if name == "kernel_pca" else {"metric": metric}


def against_sklearn(name, data, call, quality):
    sides = (functools.partial(call, side) for side in (ours, theirs))
    title = "mean abs. coordinate"
    return Case(
        f"small: {name}", data, *sides, "scikit-learn", quality, title, 1, same()
    )


def fitting(name, n, d, p, metric="euclidean"):
    return against_sklearn(
        f"{name}, {n:,} × {d:,}, p = {p}" + f", {metric}" * (metric != "euclidean"),
        functools.partial(table, n, d),
        lambda side, X: side(name, p, options_for(name, d, metric), X),
        lambda X, fit: spread(X, fit.embedding),
    )


def one_row(name):
    @functools.cache
    def fitted(side):
        return side(name, 2, options_for(name, 64, "euclidean"), table(500, 64))

    return against_sklearn(
        f"{name}, transform of one row, 100 times",
        lambda: table(500, 64)[:100] + 0.1,
        lambda side, X: [fitted(side).transform(row[None]) for row in X],
        spread,
    )


def importing(module):
    return lambda _: subprocess.run([sys.executable, "-c", f"import {module}"])


NAMES = ["isomap", "classical_mds", "kernel_pca"]
SHAPES = [(50, 64, 2), (500, 64, 3), (500, 64, 10), (500, 5000, 2)]
CASES = [
    *(fitting(name, *shape) for name in NAMES for shape in SHAPES),
    *(fitting(name, 500, 64, 2, "manhattan") for name in NAMES[:2]),
    fitting("isomap", 3000, 784, 2),
    one_row("isomap"),
    one_row("kernel_pca"),
    Case(
        "small: import",
        lambda: None,
        importing("lowdim"),
        importing("sklearn.manifold"),
        "scikit-learn",
        lambda _, process: process.returncode,
        "exit status",
        target=1,
    ),
]
