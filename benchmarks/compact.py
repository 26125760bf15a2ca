"""Compact models beside the whole ones, on rows that the fit has not seen.

    python benchmarks/compact.py

A vote is the accuracy of the nearest training rows' classes on the map.
"""

import io
import time

import numpy as np
import workloads
from scipy.spatial import KDTree
from sklearn.neighbors import KNeighborsClassifier

import lowdim

WORKLOADS = {
    "glosses": (workloads.labelled_glosses, "cosine"),
    "Fashion": (workloads.labelled_fashion, "euclidean"),
}
HELD_OUT = 5000

# Each figure's upper limit. A row is on a centre if it is within a twentieth of the
# usual distance between centres.
TARGETS = {
    "File, MB": 4,
    "Time, as a share of the fit's": 0.2,
    "Loss in a vote of 15": 0.02,
    "Loss in a vote of 50": 0.02,
    "Share of rows on a centre": 0.2,
}


def timed(task):
    start = time.perf_counter()
    return task(), time.perf_counter() - start


def measure(X, y, metric):
    new, old = np.split(np.random.default_rng(0).permutation(len(X)), [HELD_OUT])
    rows = X[old]
    fit, fitting = timed(lambda: lowdim.multiscale_sne(rows, metric=metric))
    small, compacting = timed(fit.compact)
    small.save(file := io.BytesIO(), rows=False)
    whole, places = fit.transform(X[new]), small.transform(X[new])
    votes = [KNeighborsClassifier(k).fit(fit.embedding, y[old]) for k in (15, 50)]
    losses = [vote.score(whole, y[new]) - vote.score(places, y[new]) for vote in votes]
    centres = KDTree(small.embedding)
    spacing = np.median(centres.query(small.embedding, [2])[0])
    piled = np.mean(centres.query(places)[0] < spacing / 20)
    return file.tell() / 1e6, compacting / fitting, *losses, piled


def main():
    print("| Workload | What | Measured | Target | Verdict |\n|---|---|---|---|---|")
    for name, (data, metric) in WORKLOADS.items():
        figures = measure(*data(), metric)
        for (what, target), figure in zip(TARGETS.items(), figures, strict=True):
            verdict = "met" if figure <= target else "**missed**"
            print(f"| {name} | {what} | {figure:.3g} | {target} | {verdict} |")


if __name__ == "__main__":
    main()
