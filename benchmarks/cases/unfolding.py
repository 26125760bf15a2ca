"""CCA, CDA and Isotop."""

from functools import partial

import numpy as np
import plain
import workloads
from case import Case

import lowdim


def auc(X, Y):
    return lowdim.quality(X, np.asarray(Y)).auc


def umap_learn(X):
    from umap import UMAP

    return UMAP().fit_transform(X)


def against_numpy(name):
    return Case(
        name=f"{name}, roll 2000",
        data=partial(workloads.roll, 2000),
        ours=getattr(lowdim, name),
        peer=getattr(plain, name),
        peer_name="plain NumPy",
        quality=auc,
        quality_name="AUC",
        target=20,
        # Both are stochastic, and draw different numbers.
        good_enough=lambda ours, theirs: ours >= theirs - 0.01,
    )


CASES = [
    Case(
        name="cda, MNIST",
        data=workloads.mnist,
        ours=lowdim.cda,
        peer=umap_learn,
        peer_name="umap-learn",
        quality=auc,
        quality_name="AUC",
        target=5,
        good_enough=lambda ours, theirs: ours >= max(theirs, 0.35),
    ),
    against_numpy("cca"),
    against_numpy("isotop"),
]
