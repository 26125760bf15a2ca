"""Where tuned code tends to lose: few rows, one new row, and thousands of columns."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from case import Case
from cases.linear_maps import misplaced, timed_and_returned

import lowdim


class Fitted(NamedTuple):
    embedding: np.ndarray
    transform: Callable
    inverse: Callable | None


def few_digits(n):
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return X[:n] / 16, y[:n]


def wide():
    """Noisy mixtures of 10 parts, each labelled by its main one."""
    rng = np.random.default_rng(0)
    weights, parts = rng.dirichlet([0.3] * 10, 500), rng.exponential(size=(10, 5000))
    return rng.poisson(5 * weights @ parts) / 20, weights.argmax(axis=1)


def ours(name, p, X, y):
    labels = [y] if name in ("lda", "select_features") else []
    fit = getattr(lowdim, name)(X, *labels, p)
    return Fitted(fit.embedding, fit.transform, fit.inverse_transform)


def theirs(name, p, X, y):
    """scikit-learn, with its default options."""
    from sklearn import decomposition, discriminant_analysis, feature_selection

    if name == "autoencoder":
        return their_network(p, X)
    if name == "select_features":
        model = feature_selection.SelectKBest(k=p)
    elif name == "lda":
        model = discriminant_analysis.LinearDiscriminantAnalysis(n_components=p)
    else:
        kind = {"pca": "PCA", "truncated_svd": "TruncatedSVD", "nmf": "NMF"}[name]
        model = getattr(decomposition, kind)(p, random_state=0)
    Y = model.fit_transform(X, y)
    return Fitted(Y, model.transform, getattr(model, "inverse_transform", None))


def their_network(p, X):
    from sklearn.neural_network import MLPRegressor

    model = MLPRegressor(hidden_layer_sizes=(32, p, 32), activation="tanh")
    model.set_params(learning_rate_init=0.01, random_state=0).fit(X, X)
    # It has no halves: the reconstruction stands in for the map.
    return Fitted(model.predict(X), model.predict, lambda restored: restored)


def restoring_error(data, fit):
    fitted = fit(*data)
    return np.mean((fitted.inverse(fitted.embedding) - data[0]) ** 2)


def fitting(name, p, shape, data):
    labelled = name in ("lda", "select_features")
    return Case(
        f"small: {name}, {shape}, p = {p}",
        data,
        timed_and_returned(functools.partial(ours, name, p)),
        timed_and_returned(functools.partial(theirs, name, p)),
        "scikit-learn",
        misplaced if labelled else restoring_error,
        "held-out rows misplaced" if labelled else "MSE",
        target=1,
    )


def one_row(name):
    @functools.cache
    def fitted(side):
        return side(name, 2, *few_digits(500)).transform

    def placing(side):
        return lambda X: [fitted(side)(row[None]) for row in X]

    return Case(
        f"small: {name}, transform of one row, 500 times",
        lambda: few_digits(500)[0],
        placing(ours),
        placing(theirs),
        "scikit-learn",
        lambda X, places: np.mean(~np.isfinite(places)),
        "share not finite",
        target=1,
    )


NAMES = ["pca", "truncated_svd", "lda", "select_features", "nmf", "autoencoder"]
TABLES = [
    (2, "50 × 64", lambda: few_digits(50)),
    (3, "500 × 64", lambda: few_digits(500)),
    (9, "500 × 5,000", wide),
]
CASES = [fitting(name, *table) for name in NAMES for table in TABLES]
CASES += map(one_row, NAMES)
