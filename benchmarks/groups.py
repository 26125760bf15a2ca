"""`cluster` beside its peers: agreement with known classes, and speed.

    python benchmarks/groups.py FOLDER

FOLDER holds .npz files of rows `X` and classes `y`. The published figures are for
MNIST, every sixth of the first 82,000 glosses, `genomes` as in scorecard.py, and nine
tables of the UCI Machine Learning Repository as in hj-n/labeled-datasets: beans, cnae,
dermatology, ecoli, pendigits, seeds, segmentation, wifi and yeast.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import workloads
from contest import enter, print_header, print_row, timing, verdict
from measure import once
from scipy.sparse import csr_array, csr_matrix, triu
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import lowdim
from lowdim._core.numerics.lists import as_matrix
from lowdim._graph.weights import by_rank


def ours(X):
    return lowdim.cluster(X).labels


def umap_axes(X):
    """As BERTopic sets it. Embeddings have length 1, so the cosine ranks them alike."""
    from umap import UMAP

    return UMAP(15, 5, min_dist=0).fit_transform(X)


def umap_hdbscan(X):
    from fast_hdbscan import HDBSCAN

    return HDBSCAN(min_cluster_size=10).fit_predict(umap_axes(X))


def umap_plscan(X):
    from fast_hdbscan import PLSCAN

    return PLSCAN().fit_predict(umap_axes(X))


def scanpy_leiden(X):
    import scanpy as sc

    csr_array.getnnz = csr_matrix.getnnz  # scanpy asks this of pynndescent's output.
    cells = sc.AnnData(X)
    sc.pp.neighbors(cells, use_rep="X")
    sc.tl.leiden(cells, flavor="igraph", n_iterations=2)
    return cells.obs["leiden"].to_numpy(int)


def evoc(X):
    from evoc import EVoC

    return EVoC().fit_predict(np.float32(X))


LIBRARIES = {
    "lowdim": ours,
    "UMAP and HDBSCAN": umap_hdbscan,
    "UMAP and PLSCAN": umap_plscan,
    "scanpy's Leiden": scanpy_leiden,
    "EVoC": evoc,
}


def scores(X, y, labels):
    """AMI, ARI and the share of noise. Noise joins the nearest row that has a group."""
    labels, noise = labels.copy(), labels < 0
    if 0 < noise.sum() < len(X) - 1:
        nearest = lowdim.neighbors(X[~noise], 1).query(X[noise])[0]
        labels[noise] = labels[~noise][nearest[:, 0]]
    agreement = adjusted_mutual_info_score(y, labels), adjusted_rand_score(y, labels)
    return *agreement, noise.mean()


def tables(folder):
    X, y = workloads.labelled_glosses()
    found = {
        "MNIST": workloads.labelled_mnist(),
        "glosses": (X[:82_000:6].copy(), y[:82_000:6]),
    }
    for path in sorted(folder.glob("*.npz")):
        if path.stem != "mammoth":  # Its classes are only k-means cells.
            with np.load(path) as file:
                found[path.stem] = file["X"], file["y"]
    return found


def quality(data):
    print_header("Method", "AMI", "ARI", "Noise", *data)
    means = {}
    for name, find in LIBRARIES.items():
        marks = np.array([scores(X, y, find(X)) for X, y in data.values()])
        ami, ari, noise = means[name] = marks.mean(axis=0)
        each = (f"{mark:.2f}" for mark in marks[:, 1])
        print_row(name, f"{ami:.3f}", f"{ari:.3f}", f"{noise:.0%}", *each)
    own = means.pop("lowdim")[:2]
    lead = own - np.max(list(means.values()), axis=0)[:2]
    verdict(f"AMI and ARI {lead.round(3)} above the best peer's", lead.min() >= 0.03)
    best = np.mean(
        [
            max(adjusted_rand_score(y, level) for level in lowdim.cluster(X).levels)
            for X, y in data.values()
        ]
    )
    verdict(f"The best level's ARI of {best:.3f} is 0.05 higher", best >= own[1] + 0.05)


def islands():
    clouds = {
        "Gaussian": lambda rng: rng.normal(size=(3000, 5)),
        "square": lambda rng: rng.random((3000, 2)),
        "cube": lambda rng: rng.random((3000, 3)),
        "skewed cloud": lambda rng: rng.lognormal(size=(3000, 5)),
    }
    for name, draw in clouds.items():
        tables = map(draw, np.random.default_rng(0).spawn(20))
        whole = sum(lowdim.cluster(X).islands.max() == 0 for X in tables)
        verdict(f"A {name} is one island in {whole} of 20 seeds", whole >= 19)


def speed():
    X, y = workloads.labelled_glosses()
    print_header("All glosses", "Seconds", "MB", "Groups", "AMI", "ARI", "Noise")
    seconds = {}
    for name in ("lowdim", "EVoC", "UMAP and HDBSCAN", "scanpy's Leiden"):
        entry = enter(LIBRARIES[name], X, X[:10_000], patience=600)
        marks = (f"{mark:.2f}" for mark in scores(X, y, entry.output))
        print_row(name, *timing(entry), entry.output.max() + 1, *marks)
        seconds[name] = entry.seconds
    for name, target in ("EVoC", 3), ("UMAP and HDBSCAN", 10):
        ratio = seconds[name] / seconds["lowdim"]
        verdict(f"{ratio:.1f}× {name}, for {target}×", ratio >= target)


def beside_igraph():
    """Both on the same links. Ours includes its levels and its islands."""
    from igraph import Graph

    X = workloads.glosses()
    nn = lowdim.neighbors(X, 24)
    links = as_matrix(nn.indices, by_rank(nn.distances), len(X))
    links = triu(links + links.T)
    graph = Graph(len(X), np.column_stack([links.row, links.col]))
    graph.es["weight"] = weights = links.data.tolist()
    own, seconds, _ = once(lambda: lowdim.cluster(X, resolution=1, neighbors=nn).labels)
    found, theirs, _ = once(lambda: graph.community_leiden("modularity", "weight"))
    share = graph.modularity(own, weights) / graph.modularity(found, weights)
    verdict(f"{seconds:.2f} s, where igraph takes {theirs:.2f}", theirs >= 3 * seconds)
    verdict(f"{share:.1%} of igraph's modularity", share >= 0.995)


def growth():
    print_header("Rows of tissue", "Seconds", "MB", "ARI")
    for n in (100_000, 1_000_000):
        X, y = workloads.labelled_tissue(n)
        entry = enter(ours, X, X[:1000], patience=600)
        print_row(f"{n:,}", *timing(entry), f"{scores(X, y, entry.output)[1]:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    warnings.simplefilter("ignore")
    quality(tables(parser.parse_args().folder))
    for part in (islands, speed, beside_igraph, growth):
        part()
