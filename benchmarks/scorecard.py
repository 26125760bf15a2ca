"""What each map keeps: neighbours, layout, density, clusters and continuity.

    python benchmarks/scorecard.py FOLDER --cache maps --pictures scorecard.png

Beside digits and MNIST, it maps each .npz file in FOLDER, which holds rows `X` and
classes `y`. The published figures are for these five:

    beans         Koklu and Ozkan (2020), UCI Machine Learning Repository
    genomes       The 1000 Genomes Project Consortium (2015), 50 principal components
    mammoth       Smithsonian Institution, 10,000 points of a scan; y is k-means cells
    pendigits     Alpaydin and Alimoglu (1998), UCI
    segmentation  Statlog Image Segmentation, UCI

The UCI tables are as in hj-n/labeled-datasets, the genomes as in
berenslab/dreams-experiments, and the mammoth as in PAIR-code/understanding-umap.
"""

import argparse
import importlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import workloads
from contest import print_header, print_row, verdict
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import lowdim


def peer(module, name, seed_option, **options):
    def fit(X, seed):
        estimator = getattr(importlib.import_module(module), name)
        model = estimator(**{seed_option: seed}, **options)
        return model.fit(X) if module == "openTSNE" else model.fit_transform(X)

    return fit


def multiscale_open_tsne(X, seed):
    """With perplexities of 50 and 500, to keep the larger scales too."""
    from openTSNE import TSNE, affinity

    affinities = affinity.Multiscale(X, perplexities=[50, 500], method="exact")
    return TSNE(random_state=seed).fit(X, affinities=affinities)


OURS = {
    "multiscale_sne": lambda X, seed: lowdim.multiscale_sne(X, rng=seed),
    "tsne": lambda X, seed: lowdim.tsne(X, rng=seed),
    "pca": lambda X, seed: lowdim.pca(X),
}
PEERS = {
    "openTSNE": peer("openTSNE", "TSNE", "random_state"),
    "openTSNE, multiscale": multiscale_open_tsne,
    "umap-learn": peer("umap", "UMAP", "random_state"),
    "umap-learn, densMAP": peer("umap", "UMAP", "random_state", densmap=True),
    "PaCMAP": peer("pacmap", "PaCMAP", "random_state"),
    "manifolds-rs, DREAMS": peer("manifolds_rs", "DREAMS", "seed"),
    "manifolds-rs, densMAP": peer("manifolds_rs", "DensMAP", "seed"),
}


class Scores(NamedTuple):
    """`filled` is the share of the map's box that the middle 96% of each axis takes."""

    auc: float
    rnx_10: float
    rnx_100: float
    layout: float
    density: float
    clusters: float
    filled: float


HEADINGS = "AUC", "R_NX(10)", "R_NX(100)", "Layout", "Density", "Clusters", "Filled"


def scores(X, y, Y):
    quality = lowdim.quality(X, Y, sample=None if len(X) <= 2500 else 2000)
    found = HDBSCAN(len(X) // 100, min_samples=20, copy=True).fit_predict(Y)
    low, high = np.quantile(Y, [0.02, 0.98], axis=0)
    return Scores(
        *(quality.auc, *quality.r_nx[[9, 99]], quality.layout, quality.density),
        clusters=adjusted_rand_score(y, found),
        filled=np.prod((high - low) / np.ptp(Y, axis=0)),
    )


def tables(folder):
    found = {
        "digits": load_digits(return_X_y=True),
        "MNIST": workloads.labelled_mnist(),
    }
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as file:
            found[path.stem] = file["X"], file["y"]
    return found


def shapes(n=4000):
    """Tables with no clusters, and a value to colour each by."""
    rng = np.random.default_rng(0)
    cloud, sheet, t = rng.normal(size=(n, 30)), rng.random((n, 2)), rng.random(n)
    waves = np.arange(1, 11)
    curve = np.sin(1.5 * np.outer(t, waves) + waves) / (1 + waves)
    curve += rng.normal(0, 0.015, curve.shape)
    return {
        "Gaussian": (cloud, cloud[:, 0]),
        "square": (sheet, sheet[:, 0]),
        "curve": (curve, t),
    }


def largest_piece(Y):
    parts = connected_components(lowdim.neighbors(Y, 15).graph(), directed=False)[1]
    return np.bincount(parts).max() / len(parts)


def mapped(library, name, X, seed, cache):
    """A peer's map is kept in `cache`, since some take minutes."""
    path = (
        cache / f"{name}-{library}-{seed}.npy" if cache and library in PEERS else None
    )
    if path and path.exists():
        return np.load(path)
    Y = np.array((OURS | PEERS)[library](X, seed), np.float64)
    if path:
        cache.mkdir(exist_ok=True)
        np.save(path, Y)
    return Y


def card(library, data, seeds, cache):
    """For each table, the means over the seeds, and the worst `filled`."""
    rows = {}
    for name, (X, y) in data.items():
        maps = (mapped(library, name, X, seed, cache) for seed in range(seeds))
        rows[name] = summary([scores(X, y, Y) for Y in maps])
    return rows


def summary(marks):
    return Scores(*np.mean(marks, axis=0))._replace(filled=min(m.filled for m in marks))


# The first three are within 0.005 of what 300 steps without Nesterov's momentum reach.
LEAST = {"auc": 0.610, "rnx_10": 0.571, "rnx_100": 0.603, "density": 0.8}


def widths():
    """Two far Gaussians of 50 columns, of which one is wider."""
    print_header("True ratio of widths", "Drawn")
    for ratio in (1.03, 1.1, 1.5, 2, 4):
        narrow, wide = np.random.default_rng(0).normal(size=(2, 1000, 50))
        Y = lowdim.multiscale_sne(np.vstack([narrow, 100 + ratio * wide])).embedding
        drawn = pdist(Y[1000:]).mean() / pdist(Y[:1000]).mean()
        print_row(ratio, f"{drawn:.2f}")
        verdict("at most 15% too large", drawn <= 1.15 * ratio)


def check_targets(means):
    ours, t_sne = means["multiscale_sne"], means["openTSNE"]
    best = max(means[library].auc for library in PEERS if library in means)
    verdict("AUC 0.03 above openTSNE's", ours.auc >= t_sne.auc + 0.03)
    verdict("AUC above every peer's", ours.auc > best)
    verdict("R_NX(10) within 0.005", ours.rnx_10 >= t_sne.rnx_10 - 0.005)
    verdict("R_NX(100) within 0.005", ours.rnx_100 >= t_sne.rnx_100 - 0.005)
    for score, least in LEAST.items():
        verdict(f"{score} of {least}", getattr(ours, score) >= least)
    verdict("layout as good as PCA's", ours.layout >= means["pca"].layout)
    verdict("half of the box filled on every table", ours.filled >= 0.5)
    verdict("clusters within 0.03", ours.clusters >= t_sne.clusters - 0.03)


def draw(data, path):
    import matplotlib.pyplot as plt

    size = 3.5 * len(data), 3.5 * len(OURS)
    figure, grid = plt.subplots(
        len(OURS), len(data), figsize=size, layout="constrained"
    )
    for axes, (library, fit) in zip(grid, OURS.items(), strict=True):
        for ax, (name, (X, y)) in zip(axes, data.items(), strict=True):
            colors = np.unique(y, return_inverse=True)[1]
            ax.scatter(*fit(X, 0).embedding.T, c=colors, s=2, lw=0, cmap="turbo")
            ax.set(title=f"{name}, {library}", xticks=[], yticks=[], aspect="equal")
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="of .npz tables")
    parser.add_argument("--seeds", type=int, default=3, help="of ours and openTSNE")
    parser.add_argument("--without", nargs="*", default=[], help="maps to leave out")
    parser.add_argument("--cache", type=Path, help="a folder for the peers' maps")
    parser.add_argument("--pictures", type=Path, help="a file to draw our maps in")
    options = parser.parse_args()
    data, cards, means = tables(options.folder), {}, {}

    print_header("Map", *HEADINGS)
    for library in (each for each in OURS | PEERS if each not in options.without):
        seeds = (
            options.seeds if library in ("multiscale_sne", "tsne", "openTSNE") else 1
        )
        try:
            cards[library] = card(library, data, seeds, options.cache)
        except ImportError:
            print_row(library, "missing")
            continue
        means[library] = summary(list(cards[library].values()))
        print_row(library, *(f"{x:.3f}" for x in means[library]))
    if {"multiscale_sne", "openTSNE", "pca"} <= set(means):
        check_targets(means)

    print_header("Table", "Map", *HEADINGS)
    for name in data:
        for library in (
            each for each in ("multiscale_sne", "openTSNE") if each in cards
        ):
            print_row(name, library, *(f"{x:.3f}" for x in cards[library][name]))

    print_header("Largest piece", "multiscale_sne", "tsne")
    for name, (X, _) in shapes().items():
        ours, standard = (
            min(largest_piece(OURS[each](X, seed)) for seed in range(options.seeds))
            for each in ("multiscale_sne", "tsne")
        )
        print_row(name, f"{ours:.3f}", f"{standard:.3f}")
        verdict("99% in one piece", ours >= 0.99)
    widths()
    if options.pictures:
        draw(data | shapes(), options.pictures)


if __name__ == "__main__":
    main()
