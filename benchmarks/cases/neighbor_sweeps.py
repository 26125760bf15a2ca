"""The search and the two embeddings on small tables.

neighbors.py and embeddings.py have the large ones, and more peers.
"""

import embeddings
import neighbors
import numpy as np
import workloads
from case import Case, Sweep, same

import lowdim


def mean_distance(X, lists):
    others = np.linalg.norm(X[lists[:200]] - X[:200, None], axis=2)
    return np.sort(others)[:, -neighbors.K :].mean()


def embedding(name, peer_name, target):
    case = Case(
        name=f"{name}, digits",
        data=workloads.digits,
        ours=embeddings.OURS[name],
        peer=embeddings.PEERS[peer_name],
        peer_name=peer_name,
        quality=lambda X, output: lowdim.quality(X, output[0]).auc,
        quality_name="AUC",
        target=target,
        good_enough=lambda ours, theirs: ours >= theirs - 0.005,
    )
    return Sweep(name, case, (300, 1000, 3000), ("abalone", "MNIST", "roll"))


SEARCH = Case(
    name="neighbors, digits",
    data=workloads.digits,
    ours=neighbors.ours,
    peer=neighbors.scikit_learn,
    peer_name="scikit-learn",
    quality=mean_distance,
    quality_name="mean distance",
    target=1,
    good_enough=same(1e-5),
)

CASES = [SEARCH]
SWEEPS = [
    Sweep("neighbors", SEARCH, (300, 1000, 3000, 10_000)),
    embedding("tsne", "openTSNE", 4),
    embedding("multiscale_sne", "PaCMAP", 3),
]
