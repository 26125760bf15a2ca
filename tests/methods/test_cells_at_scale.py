"""Quantization and its relatives, on a million rows."""

import tracemalloc

import numpy as np
import pytest

import lowdim

N, CORNERS = 1_000_000, 20 * np.eye(4, 32, dtype=np.float32)

FITS = {
    "kmeans": lambda X: lowdim.quantize(X, 4).labels,
    "neural gas": lambda X: lowdim.quantize(X, 4, method="neural_gas").labels,
    "medians": lambda X: lowdim.quantize(X, 4, metric="manhattan").labels,
    "som": lambda X: lowdim.som(X, (2, 2), sigma=0.3, epochs=3, init=CORNERS).units,
    "local_pca": lambda X: lowdim.local_pca(X, 4).cells,
}


@pytest.fixture(scope="module")
def memmap(tmp_path_factory):
    """Four clusters, one after the other, so that a sample must span the file."""
    path = tmp_path_factory.mktemp("rows") / "rows.npy"
    noise = np.random.default_rng(0).random((N // 4, 32), np.float32)
    np.save(path, (CORNERS[:, None] + noise).reshape(N, 32))
    return np.load(path, mmap_mode="r")


@pytest.mark.parametrize("name", FITS)
def test_clusters_are_found_without_a_copy_of_the_rows(memmap, name):
    tracemalloc.start()
    try:
        by_cluster = FITS[name](memmap).reshape(4, -1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.all(by_cluster == by_cluster[:, :1])
    assert len(set(by_cluster[:, 0])) == 4
    assert peak < memmap.nbytes
