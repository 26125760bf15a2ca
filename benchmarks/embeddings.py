"""`tsne` and `multiscale_sne` beside the other neighbour embeddings.

    python benchmarks/embeddings.py                # all, which takes hours
    python benchmarks/embeddings.py digits MNIST   # some

Every library has its default options, and all cores.
"""

import argparse
import math
import time
from functools import partial
from typing import NamedTuple

import numpy as np
import workloads
from case import Timed
from contest import enter, print_header, print_row, timing, verdict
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


OURS = {name: partial(ours, name) for name in ("tsne", "multiscale_sne")}
T_SNES = {"openTSNE": open_tsne, "tsne-h2pack": h2pack}
PEERS = T_SNES | {"umap-learn": umap_learn, "PaCMAP": pacmap}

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
    judge(name, {label: entry for label, entry in entries.items() if entry}, marks)
    return entries


def judge(name, entries, marks):
    large = name.startswith("tissue")
    for method, peers, target in [("tsne", T_SNES, 4), ("multiscale_sne", PEERS, 3)]:
        peers, target = (PEERS, 3) if large else (peers, target)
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


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"of {', '.join(DATA)}, transform")
    parser.add_argument("--without", nargs="*", default=[], help="peers to leave out")
    parser.add_argument("--patience", type=float, default=900, help="seconds a peer")
    options, done = parser.parse_args(), {}
    print_header(
        "Data", "Library", "Seconds", "MB", "AUC", "R_NX(10)", "Clusters", "KL"
    )
    for name in options.names or [*DATA, "transform"]:
        if name == "transform":
            new_rows(options.without, options.patience)
        else:
            done[name] = contest(name, options.without, options.patience)
    for method in OURS if {"tissue-100k", "tissue-1m"} <= set(done) else ():
        growth = done["tissue-1m"][method].seconds / done["tissue-100k"][method].seconds
        verdict(f"{method} grows {growth:.1f}×, for at most 13×", growth <= 13)


if __name__ == "__main__":
    main()
