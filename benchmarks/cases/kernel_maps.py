"""Kernel PCA."""

import numpy as np
import workloads
from case import Case, same

import lowdim


def mnist_and_gamma():
    """The peer is handed our default gamma, so that both solve the same problem."""
    X = workloads.mnist()
    return X, 1 / (2 * X.var(axis=0).sum())


def sklearn_kernel_pca(data):
    from sklearn.decomposition import KernelPCA

    X, gamma = data
    return KernelPCA(2, kernel="rbf", gamma=gamma, random_state=0).fit_transform(X)


CASES = [
    Case(
        "kernel_pca, MNIST",
        mnist_and_gamma,
        lambda data: lowdim.kernel_pca(data[0]),
        sklearn_kernel_pca,
        "scikit-learn",
        lambda data, Y: np.sum(np.square(Y)) / len(Y),
        "sum of eigenvalues",
        target=2,
        good_enough=same(1e-9),
    ),
]
