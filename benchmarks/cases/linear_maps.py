"""PCA, truncated SVD, LDA, NMF and the autoencoder."""

import os

import numpy as np
import workloads
from case import Case, same
from embeddings import brisc_cells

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


def arpack_svd(X):
    from sklearn.decomposition import TruncatedSVD

    return TruncatedSVD(100, algorithm="arpack", random_state=0).fit_transform(X)


def randomized_svd(X):
    from sklearn.decomposition import TruncatedSVD

    return TruncatedSVD(100, random_state=0).fit_transform(X)


def brisc_pca(X):
    """It always standardises the genes."""
    return brisc_cells(X).pca(hvg_column=None, num_PCs=50).obsm["pca"]


def scranpy_pca(X):
    from scranpy import run_pca

    return run_pca(X.T, 50, num_threads=os.cpu_count())["components"].T


def axes_case(name, data, ours, peer, peer_name, target):
    """The peer may be approximate, so we must keep at least as much."""
    return Case(
        name,
        data,
        ours,
        peer,
        peer_name,
        lambda X, Y: np.square(Y, dtype=float).sum() / X.shape[0],
        "mean square kept",
        target,
        good_enough=lambda ours, theirs: ours >= theirs * (1 - 1e-5),
    )


def pca_50_case(name, data, target, peer=None, peer_name="scikit-learn", **options):
    return axes_case(
        f"pca, 50 axes, {name}",
        data,
        lambda X: lowdim.pca(X, 50, **options),
        peer or (lambda X: sklearn_pca(X, 50)),
        peer_name,
        target,
    )


def words_case(name, peer, target):
    return axes_case(
        f"truncated_svd, 100 axes, gloss words, beside {name}",
        workloads.gloss_words,
        lambda X: lowdim.truncated_svd(X, 100),
        peer,
        f"scikit-learn, {name}",
        target,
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
    pca_50_case("counts", workloads.counts, 3),
    pca_50_case("counts, beside scranpy", workloads.counts, 3, scranpy_pca, "scranpy"),
    pca_50_case("scaled counts", workloads.counts, 3, brisc_pca, "brisc", scale=True),
    pca_50_case(
        "20,000 counts, dense", lambda: workloads.counts()[:20_000].toarray(), 1.2
    ),
    pca_50_case("glosses", workloads.glosses, 1.2),
    pca_50_case("Fashion", workloads.fashion, 1.2),
    words_case("ARPACK", arpack_svd, 3),
    words_case("randomised", randomized_svd, 1),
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
