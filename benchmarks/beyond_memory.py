"""Fit and transform four times more data than a local Dask cluster has memory for."""

import sys
import time

import dask.array as da
import numpy as np
import workloads
from distributed import Client, LocalCluster
from measure import megabytes

import lowdim

WORKERS, LIMIT = 2, 700e6
CHUNK, COLUMNS = 20_000, 256
N_CHUNKS = int(np.ceil(4 * WORKERS * LIMIT / (4 * CHUNK * COLUMNS)))


def chunk(block_id):
    """The mixture in more columns, shifted a little in each chunk."""
    lift = np.random.default_rng(0).standard_normal((32, COLUMNS), np.float32)
    return (workloads.mixture(CHUNK) + np.float32(block_id[0] / N_CHUNKS)) @ lift


def main():
    chunks = ((CHUNK,) * N_CHUNKS, COLUMNS)
    X = da.map_blocks(chunk, chunks=chunks, meta=np.empty((0, 0), np.float32))
    print(f"{X.shape[0]:,} × {COLUMNS} float32: {X.nbytes / 1e6:,.0f} MB")
    print(f"{WORKERS} workers of {LIMIT / 1e6:.0f} MB each\n")
    print("| Method | Fit, s | Transform, s | A worker's peak, MB | The client's, MB |")
    print("|---" * 5 + "|")
    for name in sys.argv[1:] or ["pca", "sammon"]:
        cluster = LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=LIMIT,
            host="127.0.0.1",
            dashboard_address=None,
        )
        with cluster, Client(cluster) as client:
            start = time.perf_counter()
            fit = getattr(lowdim, name)(X)
            fitted = time.perf_counter()
            mean = fit.transform(X).mean(axis=0, dtype=np.float64).compute()
            seconds = f"{fitted - start:.0f} | {time.perf_counter() - fitted:.0f}"
            worker = max(client.run(megabytes, "VmHWM").values())
        np.testing.assert_allclose(mean, np.mean(fit, 0, np.float64), atol=1e-3)
        print(f"| {name} | {seconds} | {worker:.0f} | {megabytes('VmHWM'):.0f} |")


if __name__ == "__main__":
    main()
