"""Dask arrays, on a real cluster of two worker processes."""

import os
import signal
import sys

import cloudpickle
import dask.array as da
import numpy as np
import pytest
from catalogue import KEEP_ALL_ROWS, MIXED, assert_close, every, rows
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import lowdim
from lowdim._core import threads
from lowdim._data.dask_table import DaskTable, _Job

pytestmark = [
    pytest.mark.usefixtures("client"),
    # Dask leaves its own sockets to the garbage collector.
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
    pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning"),
]

X = rows(400)
UNEVEN = ((0, 150, 1, 0, 249, 0), (2, 3))
EXACT = {"classical_mds", "lda", "pca", "select_features", "truncated_svd"}


def local_cluster(**options):
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Even without a dashboard, it would claim port 8787 for its status pages.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        **options,
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster() as cluster, Client(cluster) as client:
        yield client


@every(but=MIXED)
def test_uneven_and_empty_chunks_give_the_result_of_the_array_in_memory(method):
    chunked = da.from_array(X, UNEVEN)
    quick = {"max_iter": 4, "n_init": 1} if method.takes("tol") else {}
    fit, clean = (method.quietly(each, **quick) for each in (chunked, X))
    assert type(fit.embedding) is np.ndarray
    assert_close(fit, clean, 1e-7)

    Y = fit.transform(chunked)
    cells = [fit.assign(chunked)] if hasattr(fit, "assign") else []
    back = fit.inverse_transform(Y, *cells)
    assert isinstance(Y, da.Array)
    assert isinstance(back, da.Array)
    assert (Y.shape, back.shape) == ((400, 2), (400, 5))
    assert_close(Y.compute(), fit.transform(X), 1e-9)
    cells = [np.asarray(each) for each in cells]
    assert_close(back.compute(), fit.inverse_transform(Y.compute(), *cells), 1e-9)


@every(among=EXACT - {"truncated_svd"})
def test_sums_over_chunks_survive_a_large_offset(method):
    far = X + 1e9
    fit, clean = method(da.from_array(far, (37, 5))), method(far - 1e9)
    assert_close(*(Y - Y.mean(axis=0) for Y in (fit.embedding, clean.embedding)), 1e-6)


@every(but=MIXED)
def test_a_large_array_is_never_gathered(method, monkeypatch):
    n, taken, take = 150_000, [0], DaskTable.take

    def counting(table, wanted):
        block = take(table, wanted)
        taken.append(len(block))
        return block

    monkeypatch.setattr(DaskTable, "take", counting)
    monkeypatch.setattr(da.Array, "__array__", None)
    if method.name in KEEP_ALL_ROWS:  # They fit the whole sample, which takes long.
        n = 20_000
        monkeypatch.setattr("lowdim._graph.landmarks.sampling.MOST_TRAINING_ROWS", 3000)
    tall = da.random.default_rng(0).uniform(size=(n, 3), chunks=(n // 4, 3))
    quick = {"epochs": 1} if method.takes("epochs") else {}
    quick |= {"max_iter": 2, "n_init": 1} if method.takes("tol") else {}
    quick |= {"landmarks": 100} if method.takes("landmarks") else {}
    assert method.quietly(tall * [3, 2, 1], **quick).shape == (n, 2)
    assert max(taken) < n


def test_the_sample_is_drawn_across_all_chunks():
    fit = lowdim.sammon(da.from_array(X, (50, 5)), landmarks=100)
    assert set(fit.landmarks // 50) == set(range(8))


def test_labels_may_be_a_dask_array_too():
    y = np.arange(400) % 3
    for method in (lowdim.lda, lowdim.select_features):
        chunked = method(da.from_array(X, UNEVEN), da.from_array(y, 70))
        assert_close(chunked, method(X, y), 1e-9)


def test_codebooks_and_scores_take_chunks():
    chunked = da.from_array(X, UNEVEN)
    codebook = lowdim.quantize(chunked, 8, n_init=1)
    assert_allclose(codebook.prototypes, lowdim.quantize(X, 8, n_init=1).prototypes)
    assert_allclose(codebook.encode(chunked), codebook.labels)
    fit = lowdim.cda(chunked, prototypes=codebook, links="data")
    assert_close(fit, lowdim.cda(X, prototypes=codebook, links="data"), 1e-7)
    assert lowdim.quality(chunked, fit).auc == pytest.approx(lowdim.quality(X, fit).auc)
    assert lowdim.stress(chunked, fit, kind="metric") == pytest.approx(
        lowdim.stress(X, fit, kind="metric")
    )


def test_kmeans_and_batch_som_use_every_row_of_every_chunk():
    far = rows(9000) + 1e9  # More rows than the sample that starts a fit.
    chunked = da.from_array(far, ((5000, 0, 1, 3999), 5))
    for fit in (
        lambda X: lowdim.quantize(X, 6, init=far[:6], tol=0.05),
        lambda X: lowdim.som(X, (2, 3), init=far[:6], epochs=2).codebook,
    ):
        found, clean = fit(chunked), fit(far)
        assert_allclose(found.prototypes, clean.prototypes, rtol=0, atol=1e-6)
        assert_allclose(found.counts, clean.counts)


def test_chunks_of_unknown_size_are_measured_without_changing_the_array():
    chunked = da.from_array(X, (70, 5))
    filtered = chunked[chunked[:, 0] > 15]
    fit = lowdim.pca(filtered)
    assert_close(fit, lowdim.pca(X[X[:, 0] > 15]), 1e-9)
    assert_close(fit.transform(filtered).compute(), fit, 1e-9)
    assert np.isnan(filtered.shape[0])


@every(among={"pca", "sammon", "som"})
def test_a_bad_value_is_reported_with_its_row_in_the_whole_array(method):
    bad = X.copy()
    bad[333, 4] = np.inf
    chunked = da.from_array(bad, UNEVEN)
    with pytest.raises(ValueError, match="infinity at row 333, column 4"):
        method(chunked)
    lazy = method(X).transform(chunked)
    with pytest.raises(ValueError, match="infinity at row 333, column 4"):
        lazy.compute()


def test_a_chunks_task_starts_no_threads():
    def workers(block):
        return np.full(len(block), threads._CALL.get().workers)

    assert set(DaskTable.of(da.from_array(X, 100)).map(workers, cost=1)) == {1}


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGKILL.")
def test_a_transform_survives_the_death_of_a_worker(client, tmp_path):
    def die_once(block, block_id=None):
        if block_id[0] == 5 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    fit, before = lowdim.sammon(X), set(client.run(os.getpid).values())
    chunked = da.from_array(X + 0.1, (40, 5)).map_blocks(die_once, meta=X[:0])
    assert_close(fit.transform(chunked).compute(), fit.transform(X + 0.1), 1e-9)
    client.wait_for_workers(2, timeout=60)
    assert set(client.run(os.getpid).values()) != before


@pytest.mark.caps_memory
def test_a_compact_model_maps_more_rows_than_the_workers_hold():
    centres, kinds = 3 * rows(8, 512), np.arange(4000) % 8

    def chunk(block_id):
        return centres[kinds] + np.random.default_rng(block_id[0]).random((4000, 512))

    array = da.map_blocks(chunk, chunks=((4000,) * 70, 512), meta=np.empty((0, 0)))
    sample = array[:4000].compute()
    fit = lowdim.multiscale_sne(sample)
    places = fit.compact(100).transform(array)
    assert len(cloudpickle.dumps(dict(places.dask))) < sample.nbytes / 20
    middles = np.array([fit[kinds == kind].mean(axis=0) for kind in range(8)])
    capped = local_cluster(memory_limit=int(0.45 * array.nbytes))
    with capped, Client(capped, set_as_default=False) as client:
        places = places.compute(scheduler=client)
    assert np.all(cdist(places, middles).argmin(axis=1) == np.tile(kinds, 70))


def test_a_models_arrays_stay_aligned_between_workers():
    model, frames = np.ones(100), []
    job = _Job(lambda chunk, start: model.flags.aligned, (), np.float64)
    header = cloudpickle.dumps(job, 5, buffer_callback=frames.append)
    shifted = [memoryview(b"\0" + bytes(frame))[1:] for frame in frames]
    assert cloudpickle.loads(header, buffers=shifted).run(X, 0, X.shape)


def test_chunks_that_belie_their_declared_shape_are_refused():
    chunked = da.from_array(rows(400, 3), chunks=(100, 3))
    filtered = chunked.map_blocks(lambda block: block[block[:, 0] > 15], dtype=float)
    fit = lowdim.pca(chunked)
    for call in (lowdim.pca, lowdim.sammon, lambda X: fit.transform(X).compute()):
        with pytest.raises(ValueError, match=r"declared as \(100, 3\)"):
            call(filtered)
    assert len(lowdim.pca(filtered.compute_chunk_sizes())) == len(filtered.compute())


@pytest.mark.parametrize("declared", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_chunks_of_another_dtype_than_declared_are_converted(declared, real):
    X = rows(200, 3).astype(np.float32)
    chunked = da.from_array(X, chunks=(50, 3))
    chunked = chunked.map_blocks(lambda block: block.astype(real), dtype=declared)
    for method in (lowdim.pca, lowdim.isomap):
        expected = method(X.astype(np.float32 if declared is np.float32 else float))
        np.testing.assert_allclose(method(chunked), expected, atol=1e-4)
