"""Classes, pins, given affinities and more axes, beside their counterparts in UMAP.

    python benchmarks/steering.py                  # all
    python benchmarks/steering.py classes windows  # some

Every library has its default options and all cores, and is warmed up on a few rows.
"""

import argparse
import os
import time
from functools import partial
from itertools import pairwise

import numpy as np
import workloads
from case import Timed
from contest import enter, print_header, print_row, timing, verdict
from sklearn.neighbors import KNeighborsClassifier

import lowdim.estimators

# umap-learn compiles its code for large data only past 4,096 rows.
REHEARSED = 4500


def race(calls, data, rehearsal, score, options):
    """Print a row for each call, and return the seconds and scores of each."""
    done = {}
    for name, call in calls.items():
        if name in options.without:
            continue
        entry = enter(call, data, rehearsal, options.patience)
        marks = () if entry is None or entry.output is None else score(entry.output)
        print_row(name, timing(entry)[0], *(f"{mark:.3f}" for mark in marks))
        if marks:
            done[name] = entry.seconds, *marks
    return done


def check_lead(done, target, claim):
    """We come first, and the last score is higher for the better map."""
    ours, *peers = done.values()
    if peers:
        ratio = min(peer[0] for peer in peers) / ours[0]
        verdict(f"{ratio:.1f}× the fastest, for {target}×", ratio >= target)
        verdict(claim, ours[-1] >= max(peer[-1] for peer in peers))


def auc(X, Y):
    return lowdim.quality(X, Y, sample="auto" if len(X) <= 5000 else 1000).auc


def with_classes(library, data):
    X, y, new = data
    if library == "lowdim":
        fit = lowdim.multiscale_sne(X, y=y)
        return fit.embedding, None if new is None else fit.transform(new)
    from umap import UMAP

    model = UMAP().fit(X, y)
    return model.embedding_, None if new is None else model.transform(new)


SUPERVISED = {name: partial(with_classes, name) for name in ("lowdim", "umap-learn")}


def classes(options):
    X, y = workloads.labelled_fashion()
    (old, new), (known, unknown) = np.split(X, [60_000]), np.split(y, [60_000])

    def score(maps):
        vote = KNeighborsClassifier(10).fit(maps[0], known)
        return (vote.score(maps[1], unknown),)

    print_header("y=, Fashion", "Seconds", "Accuracy of 10,000 new rows")
    rehearsal = old[:REHEARSED], known[:REHEARSED], new[:100]
    done = race(SUPERVISED, (old, known, new), rehearsal, score, options)
    check_lead(done, 3, "new rows classified as well")


def shuffled(options):
    X, y = workloads.labelled_mnist()
    y = np.random.default_rng(0).permutation(y)

    def score(maps):
        return (np.mean(KNeighborsClassifier(10).fit(maps[0], y).predict(None) == y),)

    print_header("Shuffled y=, MNIST", "Seconds", "Accuracy, where chance is 0.1")
    rehearsal = X[:REHEARSED], y[:REHEARSED], None
    done = race(SUPERVISED, (X, y, None), rehearsal, score, options)
    verdict("within 0.02 of chance", abs(done["lowdim"][1] - 0.1) <= 0.02)


def grown(how, data):
    """The last rows of X are new. The time leaves out the map of the others."""
    X, n_old = data
    if how == "fresh fit":
        return lowdim.multiscale_sne(X).embedding
    if how == "umap-learn's transform":
        from umap import UMAP

        old = UMAP().fit(X[:n_old])
    else:
        old = lowdim.multiscale_sne(X[:n_old])
    start = time.perf_counter()
    if how == "pin=":
        Y = lowdim.multiscale_sne(X, pin=old).embedding
    else:
        places = old.embedding if how == "transform" else old.embedding_
        Y = np.vstack([places, old.transform(X[n_old:])])
    return Timed(Y, time.perf_counter() - start)


def growth(options):
    X, y = workloads.labelled_fashion()
    is_new = y == options.new_class
    X, n_old = X[np.argsort(is_new, stable=True)], int(np.sum(~is_new))

    def score(Y):
        return np.mean(lowdim.neighbors(Y, 10).indices[n_old:] >= n_old), auc(X, Y)

    print_header("A new class in Fashion", "Seconds", "Its own neighbours", "AUC")
    ways = "pin=", "fresh fit", "transform", "umap-learn's transform"
    calls = {how: partial(grown, how) for how in ways}
    done = race(calls, (X, n_old), (X[: REHEARSED + 100], REHEARSED), score, options)
    verdict("over 75% its own", done["pin="][1] > 0.75)
    share = done["pin="][0] / done["fresh fit"][0]
    verdict(f"{share:.2f} of a fresh fit's time, for 0.5", share < 0.5)


def series(library, data):
    """A map of each window, where each begins `step` rows after the last."""
    windows, step = data
    if library == "lowdim":
        maps = [lowdim.multiscale_sne(windows[0]).embedding]
        for X in windows[1:]:
            maps.append(
                lowdim.multiscale_sne(X, pin=maps[-1][step:], stiffness=1).embedding
            )
        return maps
    from umap import AlignedUMAP

    shared = {row + step: row for row in range(len(windows[0]) - step)}
    model = AlignedUMAP().fit(windows, relations=[shared] * (len(windows) - 1))
    return [np.array(Y) for Y in model.embeddings_]


def windows(options):
    X, size, step = workloads.some("MNIST", 5000), 3000, 500
    parts = [X[at : at + size] for at in range(0, 5 * step, step)]

    def score(maps):
        moves = [
            np.linalg.norm(a[step:] - b[:-step], axis=1).mean() / a.var(0).sum() ** 0.5
            for a, b in pairwise(maps)
        ]
        return np.mean(moves), np.mean(list(map(auc, parts, maps)))

    print_header("Five windows of MNIST", "Seconds", "Mean move, in radii", "AUC")
    calls = {name: partial(series, name) for name in ("lowdim", "AlignedUMAP")}
    done = race(calls, (parts, step), ([X[:300], X[50:350]], 50), score, options)
    check_lead(done, 10, "a higher AUC")
    if "AlignedUMAP" in done:
        verdict("rows move less", done["lowdim"][1] < done["AlignedUMAP"][1])


def from_graph(library, cells):
    if library == "lowdim":
        graph = cells.obsp["connectivities"]
        return lowdim.multiscale_sne(graph, metric="affinity").embedding
    import scanpy

    return scanpy.tl.umap(cells, copy=True).obsm["X_umap"]


def affinity(options):
    import scanpy

    X = workloads.mnist()
    cells = scanpy.AnnData(lowdim.pca(X, 50).embedding)
    search = lowdim.estimators.KNeighborsTransformer(15)
    scanpy.pp.neighbors(cells, use_rep="X", transformer=search)
    print_header("scanpy's connectivities of MNIST", "Seconds", "AUC")
    calls = {name: partial(from_graph, name) for name in ("lowdim", "scanpy.tl.umap")}
    check_lead(
        race(calls, cells, cells, lambda Y: (auc(X, Y),), options), 3, "a higher AUC"
    )


def in_axes(library, p, X):
    if library == "lowdim":
        return lowdim.multiscale_sne(X, p).embedding
    if library == "scranpy":
        from scranpy import run_umap

        Y = run_umap(X.T, p, parallel_optimization=True, num_threads=os.cpu_count())
        return Y.T if len(Y) == p else Y
    from importlib import import_module

    module = import_module("umap" if library == "umap-learn" else "manifolds_rs")
    return module.UMAP(n_components=p).fit_transform(X)


def axes(options):
    X = workloads.fashion_50()
    for p in (5, 20):
        print_header(f"p={p}, Fashion-50", "Seconds", "AUC")
        libraries = "lowdim", "manifolds-rs", "scranpy", "umap-learn"
        calls = {name: partial(in_axes, name, p) for name in libraries}
        done = race(calls, X, X[:REHEARSED], lambda Y: (auc(X, Y),), options)
        check_lead(done, 3, "a higher AUC")
        quarter = enter(calls["lowdim"], X[::4], X[:300], options.patience)
        ratio = done["lowdim"][0] / quarter.seconds
        verdict(f"four times the rows take {ratio:.1f}×, for at most 5×", ratio <= 5)


CASES = {f.__name__: f for f in (classes, shuffled, growth, windows, affinity, axes)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)}")
    parser.add_argument("--without", nargs="*", default=[], help="peers to leave out")
    parser.add_argument("--patience", type=float, default=900, help="seconds a peer")
    parser.add_argument(
        "--new-class", type=int, default=8, help="for growth: 8 is bags"
    )
    options = parser.parse_args()
    for name in options.names or CASES:
        CASES[name](options)


if __name__ == "__main__":
    main()
