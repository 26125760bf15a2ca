"""`tsne` and `multiscale_sne` beside the other neighbour embeddings.

    python benchmarks/embeddings.py                # all, which takes hours
    python benchmarks/embeddings.py digits MNIST   # some

Every library has its default options, and all cores.
"""

import argparse
import math
import os
import time
from functools import partial
from typing import NamedTuple

import numpy as np
import workloads
from case import Timed
from contest import enter, print_header, print_row, timing, verdict
from measure import repeatedly
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import lowdim

# HDBSCAN is slow, so it sees at most this many of a map's points.
CLUSTERED = 25_000


def ours(name, X):
    fit = getattr(lowdim, name)(X)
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


OURS = {name: partial(ours, name) for name in ("tsne", "multiscale_sne")}
T_SNES = {"openTSNE": open_tsne, "tsne-h2pack": h2pack}
PEERS = T_SNES | {"umap-learn": umap_learn, "PaCMAP": pacmap}
PEERS |= {"manifolds-rs": manifolds_umap, "scranpy": scranpy_umap}

DATA = {
    "digits": partial(load_digits, return_X_y=True),
    "abalone": lambda: (workloads.abalone(), None),
    "MNIST": workloads.labelled_mnist,
    "Fashion": workloads.labelled_fashion,
    "tissue-100k": partial(workloads.labelled_tissue, 100_000),
    "tissue-1m": partial(workloads.labelled_tissue, 1_000_000),
}


class Scores(NamedTuple):
    auc: float = math.nan
    rnx_10: float = math.nan
    clusters: float = math.nan
    divergence: float = math.nan


def scores(X, y, entry):
    if entry is None or entry.output is None:
        return Scores()
    Y, divergence = entry.output
    quality = lowdim.quality(X, Y, sample="auto" if len(X) < 500_000 else 200)
    clusters, some = math.nan, slice(None, None, math.ceil(len(X) / CLUSTERED))
    if y is not None:
        finder = HDBSCAN(len(y[some]) // 100, min_samples=20, copy=True)
        clusters = adjusted_rand_score(y[some], finder.fit_predict(Y[some]))
    return Scores(quality.auc, quality.r_nx[9], clusters, divergence)


def contest(name, left_out, patience):
    (X, y), entries, marks = DATA[name](), {}, {}
    for label, call in (OURS | PEERS).items():
        if label not in left_out:
            # The others compile their large-data code only past 4,096 rows.
            rehearsal = X[: 300 if label == "openTSNE" else 4500]
            entries[label] = entry = enter(call, X, rehearsal, patience)
            marks[label] = scores(X, y, entry)
            figures = (f"{x:.3f}".replace("nan", "–") for x in marks[label])
            print_row(name, label, *timing(entry), *figures)
    check_targets(
        name, {label: entry for label, entry in entries.items() if entry}, marks
    )
    return entries


def check_targets(name, entries, marks):
    large = name.startswith("tissue")
    targets = {
        "tsne": (PEERS, 3) if large else (T_SNES, 4),
        "multiscale_sne": (PEERS, 10 if large or name == "Fashion" else 5),
    }
    for method, (peers, target) in targets.items():
        if method not in entries:
            continue
        if times := [entries[peer].seconds for peer in peers if peer in entries]:
            ratio = min(times) / entries[method].seconds
            verdict(
                f"{method} {ratio:.1f}× the fastest, for {target}×", ratio >= target
            )
        if large:
            verdict(f"{method} under 2 GB", entries[method].megabytes < 2000)
    if large or math.isnan(marks.get("openTSNE", Scores()).auc):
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
        X = DATA[name]()[0]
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
    parser.add_argument("--patience", type=float, default=900, help="seconds a peer")
    options, done = parser.parse_args(), {}
    print_header(
        "Data", "Library", "Seconds", "MB", "AUC", "R_NX(10)", "Clusters", "KL"
    )
    for name in options.names or [*DATA, "transform", "forces"]:
        if name == "transform":
            new_rows(options.without, options.patience)
        elif name == "forces":
            cost_of_forces()
        else:
            done[name] = contest(name, options.without, options.patience)
    for method in OURS if {"tissue-100k", "tissue-1m"} <= set(done) else ():
        growth = done["tissue-1m"][method].seconds / done["tissue-100k"][method].seconds
        verdict(f"{method} grows {growth:.1f}×, for at most 13×", growth <= 13)


if __name__ == "__main__":
    main()
