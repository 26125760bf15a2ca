"""Kernel PCA."""

import numpy as np
import workloads
from case import Case, same

import lowdim


def with_gamma(X):
    """The peer is handed our default gamma, so that both solve the same problem."""
    return X, 1 / (2 * X.var(axis=0, dtype=float).sum())


def sklearn_kernel_pca(data):
    from sklearn.decomposition import KernelPCA

    X, gamma = data
    return KernelPCA(2, kernel="rbf", gamma=gamma, random_state=0).fit_transform(X)


def kernel_case(n, target):
    return Case(
        f"kernel_pca, {n:,} of MNIST",
        lambda: with_gamma(workloads.some("MNIST", n)),
        lambda data: lowdim.kernel_pca(data[0]),
        sklearn_kernel_pca,
        "scikit-learn",
        lambda data, Y: np.sum(np.square(Y), dtype=float) / len(Y),
        "sum of eigenvalues",
        target,
        good_enough=same(1e-5),
    )


CASES = [kernel_case(4000, 3), kernel_case(500, 1)]
