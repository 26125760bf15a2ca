"""Distances in tables with categories and gaps."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from case import Case, Timed, same

import lowdim

DAISY = """
if (!requireNamespace("cluster", quietly = TRUE)) quit(status = 9)
rows <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
seconds <- system.time(d <- cluster::daisy(rows, metric = "gower"))[["elapsed"]]
cat(sprintf("%.15g", c(seconds, 2 * sum(d) / nrow(rows)^2)))
"""


def mixed_frame(n=10_000):
    import pandas as pd

    rng = np.random.default_rng(0)
    numbers = {f"x{at}": rng.normal(size=n) for at in range(10)}
    labels = {
        f"c{at}": rng.choice(list("abcdefghijkl")[: 2 + at], n) for at in range(10)
    }
    return pd.DataFrame(numbers | labels)


def daisy(frame):
    """The mean distance, which is all that leaves R."""
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "daisy.R"), Path(folder, "rows.csv")
        script.write_text(DAISY)
        frame.to_csv(table, index=False)
        command = ["Rscript", script, table]
        finished = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if finished.returncode == 9:
        raise ModuleNotFoundError("R's package cluster")
    finished.check_returncode()
    seconds, mean = map(float, finished.stdout.split())
    return Timed(mean, seconds)


def gappy_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 50))
    return np.where(rng.random(X.shape) < 0.1, np.nan, X)


def sklearn_nan_euclidean(X):
    from sklearn.metrics.pairwise import nan_euclidean_distances

    return nan_euclidean_distances(X)


CASES = [
    Case(
        "distances, gower, 10,000 rows of 10 numbers and 10 categories",
        mixed_frame,
        lambda frame: lowdim.distances(frame, metric="gower"),
        daisy,
        "R's daisy",
        lambda _, distances: np.mean(distances),
        "mean distance",
        target=20,
        good_enough=same(1e-9),
    ),
    Case(
        "distances, nan_euclidean, 10,000 × 50",
        gappy_rows,
        lambda X: lowdim.distances(X, metric="nan_euclidean"),
        sklearn_nan_euclidean,
        "scikit-learn",
        lambda _, distances: np.mean(distances),
        "mean distance",
        target=2,
        good_enough=same(1e-9),
    ),
]
