"""Sammon, metric and classical MDS, Isomap, and the quality scores."""

from functools import partial

import numpy as np
import workloads
from case import Case, same
from scipy.spatial.distance import pdist, squareform

import lowdim


def s_gd2_map(X, sammon):
    import s_gd2

    delta = pdist(X)
    weights = 1 / np.maximum(delta, 1e-12) if sammon else None
    return s_gd2.mds_direct(len(X), delta, weights, random_seed=0)


def sammon_stress(X, Y):
    delta, d = pdist(X), pdist(np.asarray(Y))
    apart = delta > 0
    return np.sum((delta - d)[apart] ** 2 / delta[apart]) / delta.sum()


def squared_stress(X, Y):
    delta = pdist(X)
    return np.sum((delta - pdist(np.asarray(Y))) ** 2) / np.sum(delta**2)


def spread(X, Y):
    """Equal for equal maps, whatever their signs."""
    return np.abs(np.asarray(Y)).mean()


def sklearn_isomap(X):
    from sklearn.manifold import Isomap

    return Isomap(n_neighbors=10, n_jobs=-1).fit_transform(X)


def skbio_pcoa(D):
    from skbio import DistanceMatrix
    from skbio.stats.ordination import pcoa

    return pcoa(DistanceMatrix(D), method="fsvd", dimensions=2, seed=0).samples


def mapped_mnist():
    X = workloads.mnist()
    return X, lowdim.classical_mds(X).embedding


def sklearn_trustworthiness(data):
    from sklearn.manifold import trustworthiness

    return trustworthiness(*data, n_neighbors=10)


def sammon_case(name, data, target):
    return Case(
        name=f"sammon, {name}",
        data=data,
        ours=lowdim.sammon,
        peer=partial(s_gd2_map, sammon=True),
        peer_name="s_gd2",
        quality=sammon_stress,
        quality_name="stress",
        target=target,
    )


def isomap_case(n):
    return Case(
        name=f"isomap, roll {n}",
        data=partial(workloads.roll, n),
        ours=partial(lowdim.isomap, k=10),
        peer=sklearn_isomap,
        peer_name="scikit-learn",
        quality=spread,
        quality_name="mean abs. coordinate",
        target=12,
        good_enough=same(),
        memory_share=0.5,
    )


CASES = [
    sammon_case("digits", workloads.digits, 50),
    sammon_case("abalone", workloads.abalone, 100),
    sammon_case("MNIST", workloads.mnist, 75),
    Case(
        name="metric_mds, digits",
        data=workloads.digits,
        ours=lowdim.metric_mds,
        peer=partial(s_gd2_map, sammon=False),
        peer_name="s_gd2",
        quality=squared_stress,
        quality_name="stress²",
        target=50,
    ),
    Case(
        name="classical_mds, matrix of roll 5000",
        data=lambda: squareform(pdist(workloads.roll(5000))),
        ours=partial(lowdim.classical_mds, metric="precomputed"),
        peer=skbio_pcoa,
        peer_name="scikit-bio",
        quality=spread,
        quality_name="mean abs. coordinate",
        target=2,
        good_enough=same(),
    ),
    isomap_case(5000),
    isomap_case(10000),
    Case(
        name="quality, MNIST",
        data=mapped_mnist,
        ours=lambda data: lowdim.quality(*data).trustworthiness(10),
        peer=sklearn_trustworthiness,
        peer_name="scikit-learn",
        quality=lambda data, score: score,
        quality_name="trustworthiness",
        target=2,
        good_enough=same(),
        memory_share=0.25,
    ),
]
