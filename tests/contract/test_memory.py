"""Refusals past each limit, and memory that neither grows nor copies the input."""

import gc
import io
import multiprocessing
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest
from catalogue import CONSTRAINED, KEEP_ALL_ROWS, METHODS, MIXED, every, rows, taking
from scipy.sparse import eye_array
from support import bytes_in_use, cap_memory

import lowdim

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def capped():
    """Call a function with 2 GB to spare and 30 s to end in."""
    with multiprocessing.get_context("spawn").Pool(1, cap_memory) as pool:
        yield lambda call, *args, **kw: pool.apply_async(call, args, kw).get(30)


@on_linux
@pytest.mark.caps_memory
class TestUnderACap:
    @every(taking("landmarks"))
    def test_an_exact_job_is_refused_with_its_size_and_remedy(self, method, capped):
        options = {"metric": "manhattan"} if method.takes("metric") else {}
        with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB.*landmarks"):
            capped(method, rows(400_000, 12), landmarks=None, **options)

    @pytest.mark.parametrize(
        ("call", "options"),
        [
            (lowdim.distances, {}),
            (lowdim.distances, {"metric": lowdim.Curvilinear()}),
            (lowdim.spectrum, {"metric": "manhattan"}),
            (lowdim.isomap, {"k": 9000}),
            (lowdim.isomap, {"radius": 1e9}),
            (lowdim.som, {"grid_shape": (10**4, 10**4)}),
            (lowdim.sammon, {"p": 50_000}),
            (lowdim.autoencoder, {"hidden": 10**9}),
        ],
    )
    def test_other_huge_jobs_are_refused(self, call, options, capped):
        with pytest.raises(ValueError, match=r"needs [\d,.]+ GB|at most"):
            capped(call, rows(400_000, 12), **options)

    @every(among={"nmf", "pca", "truncated_svd"})
    def test_too_many_components_of_a_sparse_table_are_refused(self, method, capped):
        X = eye_array(200_000)
        with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB.* p"):
            capped(method, X, 50_000)

    @pytest.mark.parametrize("shape", [(2**33,), (2**40, 2**40), (2**62, 0), (-1,)])
    def test_a_file_that_declares_a_huge_array(self, shape, capped, tmp_path):
        header, path = io.BytesIO(), tmp_path / "fit"
        declared = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, declared)
        lowdim.pca(rows()).save(path)
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("huge.npy", header.getvalue())
        with pytest.raises(ValueError, match=r"damaged \(ValueError"):
            capped(lowdim.load, path)


def brief(method):
    shortest = {"n_init": 1, "max_iter": 3, "epochs": 1, "landmarks": 100, "workers": 2}
    return {name: value for name, value in shortest.items() if method.takes(name)}


@on_linux
@pytest.mark.caps_memory
def test_memory_stays_flat_over_a_thousand_fits():
    X, readings = rows(120), []
    for rounds in (5, 60):
        for method in METHODS * rounds:
            method.quietly(X, **brief(method)).transform(X)
        gc.collect()
        readings.append((bytes_in_use()[1], sys.getallocatedblocks()))
    resident, objects = np.subtract(readings[1], readings[0])
    assert resident < 2**20
    assert objects < 1000


@pytest.fixture(scope="module")
def on_disk(tmp_path_factory):
    """Integers, so that any pass over the whole table would convert it."""
    path, shape = tmp_path_factory.mktemp("memmap") / "rows.npy", (300_000, 100)
    np.save(path, np.random.default_rng(0).integers(100, size=shape, dtype=np.int8))
    return np.load(path, mmap_mode="r")


@every(but=KEEP_ALL_ROWS | CONSTRAINED | MIXED | {"cda", "isomap", "isotop"})
def test_a_memmap_is_never_copied_whole(method, on_disk):
    X = on_disk
    tracemalloc.start()
    try:
        method.quietly(X, **brief(method))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * X.size  # One float64 copy. A bounded sample takes less.
