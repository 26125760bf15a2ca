"""Sammon's mapping, and metric and non-metric MDS."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import workloads
from case import Case, Timed, within
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist

import lowdim

N_JUDGED = 5000

MONO_MDS = """
suppressMessages(library(vegan))
given <- commandArgs(TRUE)
X <- as.matrix(read.table(given[1]))
began <- Sys.time()
best <- monoMDS(vegdist(X, given[2]), prcomp(X, rank. = 2)$x)
cat(as.numeric(Sys.time() - began, units = "secs"), t(best$points))
"""


def sammon_stress(delta, d):
    apart = delta > 0
    return np.sum((delta - d)[apart] ** 2 / delta[apart]) / delta.sum()


def squared_stress(delta, d):
    return np.sum((delta - d) ** 2) / np.sum(delta**2)


def kruskal_stress(delta, d):
    d = d[np.lexsort((d, delta.round(11)))]
    return np.linalg.norm(d - isotonic_regression(d).x) / np.linalg.norm(d)


STRESSES = {
    "sammon": (sammon_stress, "stress"),
    "metric_mds": (squared_stress, "stress²"),
    "nonmetric_mds": (kruskal_stress, "stress-1"),
}


def s_gd2_map(X, method, p=2, metric="euclidean", starts=1):
    import s_gd2

    delta = pdist(X, metric)
    weights = 1 / np.maximum(delta, 1e-12) if method == "sammon" else None
    maps = [
        s_gd2.mds_direct(len(X), delta, weights, num_dimensions=p, random_seed=each)
        for each in range(starts)
    ]
    if len(maps) == 1:
        return maps[0]
    return min(maps, key=lambda Y: STRESSES[method][0](delta, pdist(Y)))


def smacof_map(X, method, p, metric, starts):
    from sklearn.manifold import MDS

    return MDS(p, metric=metric, init="classical_mds", n_init=starts).fit_transform(X)


def vegan_map(X, method, p, metric, starts):
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "map.R"), Path(folder, "rows.txt")
        script.write_text(MONO_MDS)
        np.savetxt(table, X)
        command = ["Rscript", script, table, metric]
        seconds, *points = map(float, subprocess.check_output(command).split())
    return Timed(np.reshape(points, (-1, p)), seconds)


PEERS = {"s_gd2": s_gd2_map, "scikit-learn": smacof_map, "vegan": vegan_map}


def map_case(name, data, peer="s_gd2", target=1, p=2, metric="euclidean", starts=1):
    """On a small table, the peer needs several `starts` to match lowdim's stress."""
    method = name.split(",")[0].split()[-1]
    stress, stress_name = STRESSES[method]
    return Case(
        name=name,
        data=data,
        ours=partial(getattr(lowdim, method), p=p, metric=metric),
        peer=partial(PEERS[peer], method=method, p=p, metric=metric, starts=starts),
        peer_name=peer if starts == 1 else f"{peer}, {starts} starts",
        quality=lambda X, Y: stress(pdist(X, metric), pdist(np.asarray(Y))),
        quality_name=stress_name,
        target=target,
    )


def million_case(method):
    """No peer maps so many rows, so the time and the stress have a yardstick each."""
    stress, stress_name = STRESSES[method]

    def yardsticks(X):
        shells, began = workloads.abalone(), time.perf_counter()
        s_gd2_map(shells, method)
        seconds = time.perf_counter() - began
        return Timed(getattr(lowdim, method)(X[:N_JUDGED]), seconds)

    return Case(
        name=f"million: {method}",
        data=partial(workloads.mixture, 1_000_000),
        ours=getattr(lowdim, method),
        peer=yardsticks,
        peer_name="s_gd2's time for abalone, and the stress of an exact fit",
        quality=lambda X, Y: stress(pdist(X[:N_JUDGED]), pdist(Y[:N_JUDGED])),
        quality_name=f"{stress_name} of {N_JUDGED:,} rows",
        target=4,
        good_enough=within(0.02),
    )


def digits(n):
    return lambda: workloads.digits()[:n]


def wide():
    """300 rows of 7,840 columns, each ten images side by side."""
    return workloads.mnist()[:3000].reshape(300, -1)


CASES = [
    map_case("sammon, digits", workloads.digits, target=50),
    map_case("sammon, abalone", workloads.abalone, target=100),
    map_case("sammon, MNIST", workloads.mnist, target=75),
    map_case("metric_mds, digits", workloads.digits, target=50),
    map_case("nonmetric_mds, digits", workloads.digits, "vegan", target=15),
    *(
        map_case(
            f"{method}, {n:,} of {name}",
            partial(workloads.some, name, n),
            target=target,
        )
        for method, name, n, target in [
            ("sammon", "digits", 1000, 30),
            ("sammon", "abalone", 1500, 50),
            ("sammon", "Fashion", 1500, 50),
            ("sammon", "MNIST", 2500, 50),
            ("metric_mds", "MNIST", 2000, 50),
        ]
    ),
    million_case("sammon"),
    million_case("metric_mds"),
    map_case("metric_mds, p = 10", digits(500), "scikit-learn", p=10),
    map_case("sammon, 7,840 columns", wide, starts=4),
]
