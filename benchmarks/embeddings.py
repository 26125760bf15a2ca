"""`tsne` and `multiscale_sne` beside the other neighbour embeddings.

    python benchmarks/embeddings.py                          # all, which takes hours
    python benchmarks/embeddings.py digits MNIST             # some
    python benchmarks/embeddings.py glosses --only PaCMAP    # beside one peer

Every library has its default options, and all cores. lowdim maps the glosses under the
cosine. They have length 1, so a peer's default metric ranks them alike.
"""

import argparse
import math
import os
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import numpy as np
import workloads
from case import Timed
from contest import enter, print_header, print_row, timing, verdict
from measure import repeatedly
from scipy.sparse import csr_array
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import lowdim

# HDBSCAN is slow, so it sees at most this many of a map's points.
CLUSTERED = 25_000


def ours(name, metric, X):
    fit = getattr(lowdim, name)(X, metric=metric)
    return fit.embedding, fit.kl_divergence if name == "tsne" else math.nan


def open_tsne(X):
    from openTSNE import TSNE

    fit = TSNE(n_jobs=-1, random_state=0).fit(X)
    return np.array(fit), fit.kl_divergence


def h2pack(X):
    from tsne_h2pack import TSNE

    return TSNE(n_jobs=-1, random_state=0).fit_transform(X), math.nan


def umap_learn(X):
    from umap import UMAP

    return UMAP().fit_transform(X), math.nan


def pacmap(X):
    from pacmap import PaCMAP

    return PaCMAP().fit_transform(X), math.nan


def manifolds_umap(X):
    from manifolds_rs import UMAP

    return UMAP().fit_transform(X), math.nan


def scranpy_umap(X):
    from scranpy import run_umap

    Y = run_umap(X.T, parallel_optimization=True, num_threads=os.cpu_count())
    return Y.T if len(Y) == 2 else Y, math.nan


def brisc_cells(X, **fields):
    """A brisc data set of normalised counts."""
    import polars as pl
    from brisc import SingleCell

    cells, genes = (pl.DataFrame({"name": np.arange(n).astype(str)}) for n in X.shape)
    flags = {"QCed": True, "normalized": True}
    return SingleCell(X=X, obs=cells, var=genes, uns=flags, **fields)


def brisc(X):
    """Its search and its PaCMAP, on ready principal components."""
    no_counts = csr_array((len(X), 1), dtype=np.float32)
    cells = brisc_cells(no_counts, obsm={"pca": np.ascontiguousarray(X, np.float32)})
    return cells.neighbors().pacmap().obsm["pacmap"], math.nan


OURS = "tsne", "multiscale_sne"
T_SNES = {"openTSNE": open_tsne, "tsne-h2pack": h2pack}
UMAPS = {"umap-learn": umap_learn, "PaCMAP": pacmap}
GENERAL = T_SNES | UMAPS | {"manifolds-rs": manifolds_umap, "scranpy": scranpy_umap}
PEERS = GENERAL | {"brisc": brisc}


class Workload(NamedTuple):
    """`ratios` gives each method the peers to outrun, and by how many times."""

    load: Callable[[], tuple]
    peers: Collection[str]
    ratios: dict[str, tuple[Collection[str], float]]
    metric: str = "euclidean"


def labelled(rows, labelled_source):
    return rows(), labelled_source()[1]


SMALL = {"tsne": (T_SNES, 4), "multiscale_sne": (GENERAL, 5)}
LARGE = {"tsne": (["tsne-h2pack"], 8), "multiscale_sne": (UMAPS, 10)}
TISSUE = {"tsne": (GENERAL, 3), "multiscale_sne": (GENERAL, 10)}
COMPONENTS = {"multiscale_sne": (["brisc"], 2.5)}

DATA = {
    "digits": Workload(partial(load_digits, return_X_y=True), GENERAL, SMALL),
    "abalone": Workload(lambda: (workloads.abalone(), None), GENERAL, SMALL),
    "MNIST": Workload(workloads.labelled_mnist, GENERAL, SMALL),
    "Fashion": Workload(workloads.labelled_fashion, GENERAL, LARGE),
    "glosses": Workload(
        workloads.labelled_glosses, ["tsne-h2pack", *UMAPS], LARGE, "cosine"
    ),
    "gloss-words": Workload(
        partial(labelled, workloads.gloss_words, workloads.labelled_gloss_texts),
        peers=[],
        ratios={},
        metric="cosine",
    ),
    "counts-50": Workload(
        partial(labelled, workloads.counts_50, workloads.labelled_counts),
        ["brisc"],
        COMPONENTS,
    ),
    "Fashion-50": Workload(
        partial(labelled, workloads.fashion_50, workloads.labelled_fashion),
        ["brisc"],
        COMPONENTS,
    ),
    "tissue-100k": Workload(
        partial(workloads.labelled_tissue, 100_000), GENERAL, TISSUE
    ),
    "tissue-1m": Workload(partial(workloads.labelled_tissue, 1_000_000), [], TISSUE),
}

# Without a peer, `multiscale_sne` has these seconds and megabytes, on the machine that
# docs/benchmarks.md describes.
BUDGETS = {"gloss-words": (9, math.inf), "tissue-1m": (24, 1735)}


class Scores(NamedTuple):
    auc: float = math.nan
    rnx_10: float = math.nan
    clusters: float = math.nan
    divergence: float = math.nan


def scores(X, y, metric, entry):
    if entry is None or entry.output is None:
        return Scores()
    Y, divergence = entry.output
    sample = "auto" if len(Y) < 500_000 else 200
    quality = lowdim.quality(X, Y, metric=metric, sample=sample)
    clusters, some = math.nan, slice(None, None, math.ceil(len(Y) / CLUSTERED))
    if y is not None:
        finder = HDBSCAN(len(y[some]) // 100, min_samples=20, copy=True)
        clusters = adjusted_rand_score(y[some], finder.fit_predict(Y[some]))
    return Scores(quality.auc, quality.r_nx[9], clusters, divergence)


def contest(name, left_out, patience):
    load, peers, ratios, metric = DATA[name]
    (X, y), entries, marks = load(), {}, {}
    methods = ratios or ["multiscale_sne"]
    calls = {method: partial(ours, method, metric) for method in methods}
    for label, call in (calls | {peer: PEERS[peer] for peer in peers}).items():
        if label not in left_out:
            # The others compile their large-data code only past 4,096 rows.
            rehearsal = X[: 300 if label == "openTSNE" else 4500]
            entry = enter(call, X, rehearsal, patience)
            marks[label] = scores(X, y, metric, entry)
            figures = (f"{x:.3f}".replace("nan", "–") for x in marks[label])
            print_row(name, label, *timing(entry), *figures)
            entries |= {label: entry} if entry else {}
    check_speed(name, entries, marks)
    if not name.startswith("tissue"):
        check_quality(name, marks)
    return entries


def check_speed(name, entries, marks):
    for method, (peers, target) in DATA[name].ratios.items():
        if method not in entries:
            continue
        if rivals := [peer for peer in peers if peer in entries]:
            fastest = min(rivals, key=lambda peer: entries[peer].seconds)
            ratio = entries[fastest].seconds / entries[method].seconds
            verdict(f"{method} {ratio:.1f}× {fastest}, for {target}×", ratio >= target)
            worse = marks[method].auc < marks[fastest].auc - 0.005
            verdict(f"{method}'s AUC as high as {fastest}'s", not worse)
    for method in entries.keys() & OURS if name.startswith("tissue") else ():
        verdict(f"{method} under 2 GB", entries[method].megabytes < 2000)
    if name in BUDGETS and (entry := entries.get("multiscale_sne")):
        seconds, megabytes = BUDGETS[name]
        verdict(f"within {seconds} s", entry.seconds <= seconds)
        if megabytes < math.inf:
            verdict(f"within {megabytes} MB", entry.megabytes <= megabytes)


def check_quality(name, marks):
    if any(math.isnan(marks.get(each, Scores()).auc) for each in (*OURS, "openTSNE")):
        return
    standard, multiscale, peer = (marks[each] for each in (*OURS, "openTSNE"))
    best = np.nanmax([marks[each].auc for each in PEERS if each in marks])
    verdict("tsne's AUC within 0.005", standard.auc >= peer.auc - 0.005)
    verdict(
        "tsne's divergence within 2%", standard.divergence <= 1.02 * peer.divergence
    )
    verdict("multiscale AUC 0.015 above the best", multiscale.auc >= best + 0.015)
    verdict("multiscale R_NX(10) within 0.02", multiscale.rnx_10 >= peer.rnx_10 - 0.02)
    if name in ("MNIST", "Fashion"):
        for method in OURS:
            met = marks[method].clusters >= peer.clusters - 0.05
            verdict(f"{method}'s clusters within 0.05", met)


def _placing(library, data):
    X, new = data
    if library == "openTSNE":
        from openTSNE import TSNE

        fit = TSNE(n_jobs=-1, random_state=0).fit(X)
    else:
        fit = getattr(lowdim, library)(X)
    start = time.perf_counter()
    places = np.array(fit.transform(new))
    return Timed((np.array(fit), places), time.perf_counter() - start)


def new_rows(left_out, patience):
    X, y = workloads.labelled_fashion()
    new, old = np.split(np.random.default_rng(0).permutation(len(X)), [10_000])
    print_header(
        "Library", "10,000 new Fashion rows, s", "Accuracy", "Of training rows"
    )
    seconds = {}
    for library in (each for each in (*OURS, "openTSNE") if each not in left_out):
        call = partial(_placing, library)
        entry = enter(call, (X[old], X[new]), np.split(X[:600], 2), patience)
        if entry is None or entry.output is None:
            print_row(library, timing(entry)[0], "–", "–")
            continue
        (Y, places), seconds[library] = entry.output, entry.seconds
        vote = KNeighborsClassifier(10).fit(Y, y[old])
        theirs, own = vote.score(places, y[new]), np.mean(vote.predict(None) == y[old])
        print_row(library, timing(entry)[0], f"{theirs:.3f}", f"{own:.3f}")
        if library in OURS:
            verdict("accuracy within 0.01", theirs >= own - 0.01)
    if peer := seconds.pop("openTSNE", None):
        ratio = peer / max(seconds.values())
        verdict(f"{ratio:.1f}× openTSNE, for 5×", ratio >= 5)


def cost_of_forces():
    print_header("Data", "With layout and density, s", "Without, s")
    bare = partial(lowdim.multiscale_sne, layout=0, density=0)
    for name in ("digits", "MNIST", "tissue-100k"):
        X = DATA[name].load()[0]
        full, plain = (
            repeatedly(partial(call, X), 4)[1] for call in (lowdim.multiscale_sne, bare)
        )
        print_row(name, f"{full:.3g}", f"{plain:.3g}")
        verdict(
            f"they add {full / plain - 1:.0%}, for at most 15%", full <= 1.15 * plain
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "names", nargs="*", help=f"of {', '.join(DATA)}, transform, forces"
    )
    parser.add_argument("--without", nargs="*", default=[], help="peers to leave out")
    parser.add_argument("--only", nargs="*", default=PEERS, help="the peers to run")
    parser.add_argument("--patience", type=float, default=900, help="seconds a peer")
    options, done = parser.parse_args(), {}
    left_out = {*options.without, *PEERS.keys() - options.only}
    print_header(
        "Data", "Library", "Seconds", "MB", "AUC", "R_NX(10)", "Clusters", "KL"
    )
    for name in options.names or [*DATA, "transform", "forces"]:
        if name == "transform":
            new_rows(left_out, options.patience)
        elif name == "forces":
            cost_of_forces()
        else:
            done[name] = contest(name, left_out, options.patience)
    for method in done.get("tissue-100k", {}).keys() & done.get("tissue-1m", {}):
        growth = done["tissue-1m"][method].seconds / done["tissue-100k"][method].seconds
        verdict(f"{method} grows {growth:.1f}×, for at most 13×", growth <= 13)


if __name__ == "__main__":
    main()
