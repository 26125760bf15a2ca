"""PCA, truncated SVD, LDA, NMF and the autoencoder."""

import numpy as np
import workloads
from case import Case, same

import lowdim


def tall(n, d):
    rng = np.random.default_rng(0)
    return rng.standard_normal((n, d)) * np.geomspace(3, 0.3, d)


def sklearn_pca(X, p):
    from sklearn.decomposition import PCA

    return PCA(p).fit_transform(X)


def propack(X):
    from scipy.sparse.linalg import svds

    U, s, _ = svds(X, 16, solver="propack", random_state=0)
    return U * s


def svd_error(X, Y):
    return np.sqrt(1 - np.sum(np.square(Y)) / np.sum(X**2))


def sklearn_lda(X, y):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    # Its eigen solver fails on a singular scatter. A fixed shrinkage is its quickest.
    model = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.01)
    model.fit_transform(X, y)
    return model


def misplaced(data, fit):
    """The share of held-out rows that land nearest to another class's mean.

    On the training rows, whichever side shrinks less would always win.
    """
    from sklearn.neighbors import NearestCentroid

    (X, y), wrong = data, 0
    folds = np.arange(len(X)) % 5
    for held in (folds == fold for fold in range(5)):
        Y = fit(X[~held], y[~held]).transform(X)
        nearest = NearestCentroid().fit(Y[~held], y[~held]).predict(Y[held])
        wrong += np.sum(nearest != y[held])
    return wrong / len(X)


def timed_and_returned(fit):
    """For a quality that has to fit again."""

    def call(data):
        fit(*data)
        return fit

    return call


def sparse_counts():
    from scipy.sparse import random_array

    return random_array((20_000, 5000), density=0.005, format="csr", rng=0)


def factors(X, p, **options):
    fit = lowdim.nmf(X, p, **options)
    return fit.embedding, fit.components


def sklearn_factors(X, p, seed=0, **options):
    from sklearn.decomposition import NMF

    model = NMF(p, random_state=seed, **options)
    return model.fit_transform(X), model.components_


def factor_error(X, found):
    """‖X − WH‖ / ‖X‖, without forming WH."""
    W, H = found
    size = (X * X).sum()
    return np.sqrt(1 + np.sum(W * (W @ (H @ H.T) - 2 * (X @ H.T))) / size)


def divergence(X, found):
    from scipy.special import kl_div

    return kl_div(X, found[0] @ found[1]).sum() / X.sum()


def reconstruction(X):
    fit = lowdim.autoencoder(X, 2)
    return fit.inverse_transform(fit.embedding)


def sklearn_reconstruction(X):
    from sklearn.neural_network import MLPRegressor

    model = MLPRegressor(
        hidden_layer_sizes=(32, 2, 32),
        activation="tanh",
        learning_rate_init=0.003,
        max_iter=2000,
        tol=1e-6,
        n_iter_no_change=50,
        random_state=0,
    )
    return model.fit(X, X).predict(X)


def pca_case(n, d, p, target):
    return Case(
        f"pca, {n:,} × {d}",
        lambda: tall(n, d),
        lambda X: lowdim.pca(X, p),
        lambda X: sklearn_pca(X, p),
        "scikit-learn",
        lambda X, Y: np.var(Y, axis=0, dtype=float).sum(),
        "variance kept",
        target,
        good_enough=lambda ours, theirs: ours >= theirs * (1 - 1e-5),
    )


def nmf_case(name, data, p, target):
    return Case(
        f"nmf, {name}",
        data,
        lambda X: factors(X, p),
        lambda X: sklearn_factors(X, p),
        "scikit-learn",
        factor_error,
        "relative error",
        target,
    )


CASES = [
    pca_case(100_000, 200, 10, 1),
    pca_case(120_000, 160, 8, 1.3),
    Case(
        "truncated_svd, MNIST",
        workloads.mnist,
        lambda X: lowdim.truncated_svd(X, 16),
        propack,
        "SciPy PROPACK",
        svd_error,
        "relative error",
        target=1,
        good_enough=same(),
    ),
    Case(
        "lda, MNIST",
        workloads.labelled_mnist,
        timed_and_returned(lowdim.lda),
        timed_and_returned(sklearn_lda),
        "scikit-learn, eigen",
        misplaced,
        "held-out rows misplaced",
        target=2,
    ),
    nmf_case("MNIST", workloads.mnist, 16, 5),
    nmf_case("4,000 of MNIST, p = 20", lambda: workloads.some("MNIST", 4000), 20, 10),
    nmf_case("sparse 20,000 × 5,000", sparse_counts, 16, 5),
    Case(
        "nmf, KL, MNIST",
        workloads.mnist,
        lambda X: factors(X, 16, loss="kl"),
        lambda X: sklearn_factors(X, 16, beta_loss="kullback-leibler", solver="mu"),
        "scikit-learn",
        divergence,
        "divergence / Σx",
        target=1,
    ),
    Case(
        "autoencoder, digits",
        lambda: workloads.digits() / 16,
        reconstruction,
        sklearn_reconstruction,
        "scikit-learn MLP",
        lambda X, restored: np.mean((X - restored) ** 2),
        "MSE",
        target=5,
        good_enough=lambda ours, theirs: ours <= min(theirs, 0.030),
    ),
]
