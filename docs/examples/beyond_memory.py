"""Map an array that is larger than a cluster's memory, with a compact model."""

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import lowdim

ROWS, CHUNKS, COLUMNS = 20_000, 60, 256


def read_chunk(block_id):
    """Stands in for reading a file of embeddings: rows of twenty kinds."""
    centres = np.random.default_rng(0).random((20, COLUMNS), np.float32)
    rng = np.random.default_rng(block_id[0] + 1)
    return rng.choice(centres, ROWS) + rng.random((ROWS, COLUMNS), np.float32)


if __name__ == "__main__":  # Worker processes import the script again.
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit="500MB", dashboard_address=None
    )
    with cluster, Client(cluster):
        chunks, empty = ((ROWS,) * CHUNKS, COLUMNS), np.empty((0, 0), np.float32)
        rows = da.map_blocks(read_chunk, chunks=chunks, meta=empty)

        model = lowdim.multiscale_sne(rows[::60].compute()).compact(500)
        da.to_npy_stack("map", model.transform(rows))
        print(f"{model} placed {len(rows):,} rows, of {rows.nbytes / 1e9:.1f} GB")
