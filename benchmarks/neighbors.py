"""`neighbors` beside the fastest libraries, building and searching together.

    python benchmarks/neighbors.py                # all
    python benchmarks/neighbors.py Fashion words  # some

A peer gets the least effort at which it reaches a recall of 0.95, and finding that
effort is not timed.
"""

import argparse
import math
import time
from functools import partial

import numpy as np
import workloads
from case import Timed
from contest import enter, print_header, print_row, timing, verdict
from measure import repeatedly
from scipy.sparse import issparse
from sklearn.metrics import pairwise_distances

import lowdim

K, RECALL, SAMPLE = 15, 0.95, 500


def metric_for(X):
    return "cosine" if issparse(X) else "euclidean"


class Truth:
    """The distances from a sample of rows, to score lists that may hold their row."""

    def __init__(self, X):
        self.rows = np.linspace(0, X.shape[0] - 1, SAMPLE).astype(int)
        self.distances = pairwise_distances(X[self.rows], X, metric_for(X))
        self.distances[np.arange(SAMPLE), self.rows] = np.inf
        self.radii = np.array([np.partition(d, K - 1)[K - 1] for d in self.distances])

    def recall(self, lists):
        found = np.take_along_axis(self.distances, lists.astype(int), axis=1)
        hits = (found <= self.radii[:, None] * (1 + 1e-5)) & (lists >= 0)
        return np.minimum(hits.sum(axis=1), K).mean() / K


def ours(X, **options):
    return lowdim.neighbors(X, K, metric=metric_for(X), **options).indices


def at_least_effort(X, build, search, efforts):
    start = time.perf_counter()
    index = build()
    seconds, truth = time.perf_counter() - start, Truth(X)
    for effort in efforts:
        if truth.recall(search(index, X[truth.rows], effort)) >= RECALL:
            break
    start = time.perf_counter()
    return Timed(search(index, X, effort), seconds + time.perf_counter() - start)


def faiss_ivf(X):
    import faiss

    def build():
        index = faiss.index_factory(X.shape[1], f"IVF{2 * math.isqrt(len(X))},Flat")
        index.cp.niter, index.cp.max_points_per_centroid = 5, 40
        index.train(X)
        index.add(X)
        return index

    def search(index, rows, effort):
        index.nprobe = effort
        return index.search(rows, K + 1)[1]

    return at_least_effort(X, build, search, range(2, 200))


def hnswlib_graph(X):
    import hnswlib

    def build():
        index = hnswlib.Index("l2", X.shape[1])
        index.init_index(len(X), M=12, ef_construction=40)
        index.add_items(X)
        return index

    def search(index, rows, effort):
        index.set_ef(effort)
        return index.knn_query(rows, K + 1)[0]

    return at_least_effort(X, build, search, range(K + 1, 500, 4))


def nn_descent(X):
    from pynndescent import NNDescent

    truth = Truth(X)
    for length in (K + 1, 20, 30, 45):
        start = time.perf_counter()
        index = NNDescent(X, metric_for(X), n_neighbors=length, n_jobs=-1)
        timed = Timed(index.neighbor_graph[0][:, : K + 1], time.perf_counter() - start)
        if truth.recall(timed.output[truth.rows]) >= RECALL:
            break
    return timed


def faiss_flat(X):
    import faiss

    return faiss.knn(X, X, K + 1)[1]


def k_d_tree(X):
    from scipy.spatial import KDTree

    return KDTree(X).query(X, K + 1, workers=-1)[1]


def scikit_learn(X):
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=K, metric=metric_for(X), n_jobs=-1)
    return search.fit(X).kneighbors()[1]


APPROXIMATE = {"pynndescent": nn_descent, "faiss": faiss_ivf, "hnswlib": hnswlib_graph}
exact = partial(ours, recall=1)

# Each has its data, our call, the peers, and the ratio to reach.
CONTESTS = {
    "glosses": (workloads.glosses, ours, APPROXIMATE, 3),
    "Fashion": (workloads.fashion, ours, APPROXIMATE, 3),
    "Fashion-50": (workloads.fashion_50, ours, APPROXIMATE, 3),
    "tissue": (partial(workloads.tissue, 1_000_000), ours, APPROXIMATE, 3),
    "MNIST": (lambda: np.float32(workloads.mnist()), exact, {"faiss": faiss_flat}, 1),
    "roll": (partial(workloads.roll, 200_000), exact, {"SciPy": k_d_tree}, 1),
    "words": (
        partial(workloads.words, 50_000),
        ours,
        {"pynndescent": nn_descent, "scikit-learn": scikit_learn},
        2,
    ),
}


def contest(name, left_out, patience):
    data, call, peers, target = CONTESTS[name]
    X, entries = data(), {}
    for label, each in ({"lowdim": call} | peers).items():
        if label not in left_out:
            entries[label] = enter(each, X, X[:3000], patience)
    truth, rivals = Truth(X), []
    for label, entry in entries.items():
        ended = entry and entry.output is not None
        recall = truth.recall(entry.output[truth.rows]) if ended else math.nan
        print_row(name, label, *timing(entry), f"{recall:.3f}")
        if entry and label != "lowdim" and not recall < RECALL:
            rivals.append(entry.seconds)
    own = entries["lowdim"]
    ratio = min(rivals, default=math.nan) / own.seconds
    verdict(f"{ratio:.1f}× the fastest peer, for {target}×", ratio >= target)
    size = X.data.nbytes * 2 if issparse(X) else X.nbytes
    allowed = (size + 2 * own.output.nbytes) / 1e6 + 500
    verdict(f"under {allowed:.0f} MB", own.megabytes < allowed)


def _querying(library, data):
    """The seconds for all the new rows, and the median for one."""
    X, new = data
    if library == "lowdim":
        query = lowdim.neighbors(X, K).query
    else:
        from pynndescent import NNDescent

        index = NNDescent(X, n_neighbors=30, parallel_batch_queries=True, n_jobs=-1)
        index.prepare()
        query = partial(index.query, k=K)
    times = []
    for rows in [*new[:200, None], new]:
        start = time.perf_counter()
        lists = query(rows)[0]
        times.append(time.perf_counter() - start)
    true = np.argpartition(pairwise_distances(new[:SAMPLE], X), K)[:, :K]
    recall = (lists[:SAMPLE, :, None] == true[:, None]).sum() / true.size
    return Timed((np.median(times), recall), times[-1])


def queries(patience):
    X, seconds = workloads.fashion(), {}
    print_header("Library", "10,000 new Fashion rows, s", "One row, ms", "Recall")
    for library in ("lowdim", "pynndescent"):
        call = partial(_querying, library)
        if entry := enter(call, np.split(X, [60_000]), np.split(X[:3000], 2), patience):
            (one, recall), seconds[library] = entry.output, entry.seconds
            print_row(
                library, f"{seconds[library]:.3g}", f"{1e3 * one:.2f}", f"{recall:.3f}"
            )
            if library == "lowdim":
                verdict("one row in under 1 ms", one < 1e-3)
    verdict("as fast as the peer", seconds["lowdim"] <= seconds.get("pynndescent", 0))


def long_lists(patience):
    from sklearn.neighbors import NearestNeighbors

    X, k = np.random.default_rng(0).normal(size=(5000, 20)), 1500
    search = NearestNeighbors(n_neighbors=k, n_jobs=-1)
    own = repeatedly(lambda: lowdim.neighbors(X, k), budget=2)[1]
    peer = repeatedly(lambda: search.fit(X).kneighbors(), budget=2)[1]
    print_header("Library", "5,000 × 20 at k=1500, s")
    print_row("lowdim", f"{own:.3g}")
    print_row("scikit-learn", f"{peer:.3g}")
    verdict(f"{peer / own:.1f}× scikit-learn, for 1×", own <= peer)


def growth(patience):
    print_header("Rows of tissue", "Seconds", "Lowest recall in a cluster")
    seconds = []
    for n in (100_000, 1_000_000, 4_000_000):
        X, labels = workloads.labelled_tissue(n)
        nn, taken, _ = repeatedly(partial(lowdim.neighbors, X, K), budget=2)
        lowest = min(_recall_within(X, labels == own, nn) for own in np.unique(labels))
        seconds.append(taken)
        print_row(f"{n:,}", f"{taken:.3g}", f"{lowest:.3f}")
    for step, ratio in ((10, seconds[1] / seconds[0]), (4, seconds[2] / seconds[1])):
        ratio **= 1 / math.log10(step)
        verdict(f"{ratio:.1f} times the time for ten times the rows", ratio <= 14)


def _recall_within(X, cluster, nn):
    """Of some rows of a cluster, whose true neighbours all lie within it."""
    own = np.flatnonzero(cluster)[: SAMPLE // 5]
    true = pairwise_distances(X[own].astype(float), X[cluster].astype(float))
    radii = np.partition(true, K)[:, K, None]
    return np.mean(nn.distances[own] <= radii * (1 + 1e-5))


def bits(patience):
    """The default map of Fashion as bits, beside the same rows as numbers."""
    X, seconds = workloads.fashion()[:30_000] > 0.5, {}
    print_header("Metric", "Map of 30,000 Fashion rows as bits, s")
    for metric in ("euclidean", "hamming", "jaccard"):
        call = partial(lowdim.multiscale_sne, X, metric=metric)
        seconds[metric] = repeatedly(call, budget=3)[1]
        print_row(metric, f"{seconds[metric]:.3g}")
    ratio = max(seconds.values()) / seconds["euclidean"]
    verdict(f"{ratio:.1f} times as long, for at most 1.5", ratio <= 1.5)


OTHERS = {"bits": bits, "query": queries, "k": long_lists, "growth": growth}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"of {', '.join(CONTESTS | OTHERS)}")
    parser.add_argument("--without", nargs="*", default=[], help="peers to leave out")
    parser.add_argument("--patience", type=float, default=900, help="seconds a peer")
    options = parser.parse_args()
    print_header("Data", "Library", "Seconds", "MB", "Recall")
    for name in options.names or CONTESTS | OTHERS:
        if name in OTHERS:
            OTHERS[name](options.patience)
        else:
            contest(name, options.without, options.patience)


if __name__ == "__main__":
    main()
