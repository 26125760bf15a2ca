"""PCA, truncated SVD, LDA, NMF and the autoencoder."""

import numpy as np
import workloads
from case import Case, same, within

import lowdim


def tall():
    rng = np.random.default_rng(0)
    return rng.standard_normal((100_000, 200)) * np.geomspace(3, 0.3, 200)


def sklearn_pca(X):
    from sklearn.decomposition import PCA

    return PCA(10).fit_transform(X)


def propack(X):
    from scipy.sparse.linalg import svds

    U, s, _ = svds(X, 16, solver="propack", random_state=0)
    return U * s


def svd_error(X, Y):
    return np.sqrt(1 - np.sum(np.square(Y)) / np.sum(X**2))


def sklearn_lda(data):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    # Its eigen solver fails on a singular scatter. A fixed shrinkage is its quickest.
    model = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.01)
    return model.fit_transform(*data)


def misplaced(data, Y):
    """The share of rows that lie nearest to another class's mean."""
    from sklearn.neighbors import NearestCentroid

    return 1 - NearestCentroid().fit(np.asarray(Y), data[1]).score(Y, data[1])


CASES = [
    Case(
        "pca, 100,000 × 200",
        tall,
        lambda X: lowdim.pca(X, 10),
        sklearn_pca,
        "scikit-learn",
        lambda X, Y: np.var(Y, axis=0).sum(),
        "variance kept",
        target=1,
        good_enough=same(),
    ),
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
        lambda data: lowdim.lda(*data),
        sklearn_lda,
        "scikit-learn, eigen",
        misplaced,
        "rows misplaced",
        target=2,
        good_enough=within(0.02),  # The two shrink differently.
    ),
]
