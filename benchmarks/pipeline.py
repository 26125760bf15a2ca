"""From the counts of 100,000 cells to a map and its groups, beside scanpy and brisc.

    python benchmarks/pipeline.py           # all three
    python benchmarks/pipeline.py brisc     # lowdim and one peer

Each library takes the same log counts to 50 principal components, their neighbours, its
usual map and its Leiden groups. It has all cores and its default options, except that
scanpy's Leiden is igraph's, as scanpy advises. brisc always standardises the genes.
"""

import argparse
import time
from functools import partial

import numpy as np
import workloads
from contest import enter, print_header, print_row, timing, verdict
from embeddings import brisc_cells
from sklearn.metrics import adjusted_rand_score

import lowdim

STAGES = "PCA", "Neighbours", "Map", "Groups"


# A pipeline yields after each stage: the components, nothing, the map and the groups.
def ours(X):
    yield (components := lowdim.pca(X, 50).embedding)
    nn = lowdim.neighbors(components, 24)
    yield
    yield lowdim.multiscale_sne(components, neighbors=nn).embedding
    yield lowdim.cluster(components, neighbors=nn).labels


def scanpy(X):
    import scanpy as sc
    from scipy.sparse import csr_array, csr_matrix

    csr_array.getnnz = csr_matrix.getnnz  # scanpy asks this of pynndescent's output.
    cells = sc.AnnData(csr_matrix(X))
    sc.pp.pca(cells, 50)
    yield cells.obsm["X_pca"]
    sc.pp.neighbors(cells)
    yield
    sc.tl.umap(cells)
    yield cells.obsm["X_umap"]
    sc.tl.leiden(cells, flavor="igraph", n_iterations=2)
    yield cells.obs["leiden"].to_numpy(int)


def brisc(X):
    cells = brisc_cells(X).pca(hvg_column=None, num_PCs=50)
    yield cells.obsm["pca"]
    cells = cells.neighbors()
    yield
    yield cells.pacmap().obsm["pacmap"]
    yield cells.shared_neighbors().cluster().obs["cluster"].to_physical().to_numpy()


PEERS = {"scanpy": scanpy, "brisc": brisc}


def by_stage(pipeline, X):
    """What each stage gave, and the seconds that it took."""
    outputs, times = [], [time.perf_counter()]
    for output in pipeline(X):
        outputs.append(output)
        times.append(time.perf_counter())
    return outputs, np.diff(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peers", nargs="*", default=PEERS, help=" or ".join(PEERS))
    pipelines = {"lowdim": ours} | {p: PEERS[p] for p in parser.parse_args().peers}
    X, kinds = workloads.labelled_counts()
    times = (f"{stage}, s" for stage in (*STAGES, "All"))
    print_header("Library", *times, "MB", "Map's AUC", "Groups", "ARI")
    seconds = {}
    for name, pipeline in pipelines.items():
        # scanpy compiles its approximate search only past 8,192 rows.
        entry = enter(partial(by_stage, pipeline), X, X[:9000], patience=900)
        if entry is None or entry.output is None:
            print_row(name, *"–" * len(STAGES), *timing(entry))
            continue
        (components, _, Y, groups), laps = entry.output
        auc, ari = lowdim.quality(components, Y).auc, adjusted_rand_score(kinds, groups)
        scores = f"{auc:.3f}", len(np.unique(groups)), f"{ari:.3f}"
        print_row(name, *(f"{lap:.3g}" for lap in laps), *timing(entry), *scores)
        seconds[name] = entry.seconds
    own = seconds.pop("lowdim")
    for name, theirs in seconds.items():
        verdict(f"{theirs / own:.1f}× {name}, for 1×", theirs >= own)


if __name__ == "__main__":
    main()
