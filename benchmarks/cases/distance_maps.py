"""Classical MDS, Isomap, and the quality scores."""

from functools import partial

import numpy as np
import workloads
from case import Case, same
from scipy.spatial.distance import pdist, squareform

import lowdim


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


def mapped(X):
    return X, lowdim.classical_mds(X).embedding


def s_curve(n):
    from sklearn.datasets import make_s_curve

    return make_s_curve(n, noise=0.02, random_state=0)[0]


def sklearn_trustworthiness(data):
    from sklearn.manifold import trustworthiness

    return trustworthiness(*data, n_neighbors=10)


def isomap_case(name, data, target):
    return Case(
        name=f"isomap, {name}",
        data=data,
        ours=partial(lowdim.isomap, k=10),
        peer=sklearn_isomap,
        peer_name="scikit-learn",
        quality=spread,
        quality_name="mean abs. coordinate",
        target=target,
        good_enough=same(),
        memory_share=0.5,
    )


QUALITY = Case(
    name="quality, 4,000 of MNIST",
    data=lambda: mapped(workloads.some("MNIST", 4000)),
    ours=lambda data: lowdim.quality(*data).trustworthiness(10),
    peer=sklearn_trustworthiness,
    peer_name="scikit-learn",
    quality=lambda data, score: score,
    quality_name="trustworthiness",
    target=2,
    good_enough=same(),
    memory_share=0.25,
)

CASES = [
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
    *(isomap_case(f"roll {n}", partial(workloads.roll, n), 25) for n in (5000, 10000)),
    isomap_case("S-curve 5000", partial(s_curve, 5000), 25),
    QUALITY,
]
