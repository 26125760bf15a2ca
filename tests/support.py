"""Data and plain NumPy measures that several test files use."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.datasets import load_iris

import lowdim

DATA = Path(__file__).parent / "data"


def read_csv(name):
    if not (path := DATA / f"{name}.csv").exists():
        pytest.skip("The sdist leaves out R's tables.", allow_module_level=True)
    return pd.read_csv(path, index_col=0)


def reference_table(name):
    """X and its metric, for the tables whose answers are known from R."""
    if name == "iris":
        return np.delete(load_iris().data, 142, axis=0), "euclidean"
    metric = {"eurodist": "precomputed", "swiss": "euclidean", "dune": "braycurtis"}
    return read_csv(name).to_numpy(float), metric[name]


def cloud(n=60, d=5, seed=0):
    """Gaussian rows with distinct variances and no ties."""
    return np.random.default_rng(seed).normal(size=(n, d)) * np.geomspace(3, 0.3, d)


def standardized_abalone():
    X = lowdim.datasets.abalone().data
    return (X - X.mean(axis=0)) / X.std(axis=0)


def assert_same_up_to_sign(A, B, tol=1e-8):
    A, B = np.asarray(A), np.asarray(B)
    flips = np.where(np.sum(A * B, axis=0) < 0, -1, 1)
    assert_allclose(A * flips, B, atol=tol * np.abs(B).max(), rtol=0)


def unexplained(flat, Y):
    """1 − r² between the true flat distances and those on a map."""
    return 1 - np.corrcoef(pdist(flat), pdist(np.asarray(Y)))[0, 1] ** 2


def box_auc(Y):
    """The open box's AUC, against slightly shaken points so that no ranks tie."""
    X = lowdim.datasets.open_box().data
    shaken = X + 1e-6 * np.random.default_rng(0).normal(size=X.shape)
    return lowdim.quality(shaken, np.asarray(Y)).auc


def crossings(Y, edges):
    """How many pairs of edges cross on a 2-D map."""
    a, b = np.asarray(Y)[edges.T]

    def side(points):
        along, off = (b - a)[:, None], points - a[:, None]
        return along[..., 0] * off[..., 1] - along[..., 1] * off[..., 0]

    straddles = side(a) * side(b) < 0
    disjoint = (edges[:, None, :, None] != edges[None, :, None, :]).all(axis=(2, 3))
    return int(np.sum(straddles & straddles.T & disjoint)) // 2


def bytes_in_use():
    """Mapped and resident, on Linux."""
    import resource

    counts = Path("/proc/self/statm").read_text().split()[:2]
    return [int(count) * resource.getpagesize() for count in counts]


def cap_memory():
    import resource

    limit = bytes_in_use()[0] + 2**31
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def topic_texts(n=108):
    """Texts on three topics in turn, among words that all share. Also their topics."""
    rng, topics = np.random.default_rng(0), np.arange(n) % 3
    words = [
        ["font", "fonts", "printer", "printers", "printing", "paper"],
        ["oven", "ovens", "flour", "sugar", "sugars", "sugary"],
        ["goal", "goals", "match", "matches", "team", "teams"],
    ]
    texts = [
        "The {} of {} and the {} with {} number{}.".format(
            *rng.choice(words[topic], 4), at
        )
        for at, topic in enumerate(topics)
    ]
    return texts, topics
