"""Time what a script pays: the import and one fit of digits, in a new process.

    python benchmarks/first_call.py

Loading the table is not timed. Each figure is the least of a few processes.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import workloads

SCRIPT = """
import sys, time, numpy
X, began = numpy.load(sys.argv[1]), time.perf_counter()
{}
print(time.perf_counter() - began)
"""

# Our function, and each peer's code.
CALLS = {
    "multiscale_sne": {
        "umap-learn": "import umap; umap.UMAP().fit_transform(X)",
        "PaCMAP": "import pacmap; pacmap.PaCMAP().fit_transform(X)",
        "manifolds-rs": "import manifolds_rs; manifolds_rs.UMAP().fit_transform(X)",
        "scranpy": "import scranpy; scranpy.run_umap(X.T)",
    },
    "tsne": {"openTSNE": "import openTSNE; openTSNE.TSNE(n_jobs=-1).fit(X)"},
    "sammon": {
        "s_gd2": "import s_gd2; from scipy.spatial.distance import pdist; "
        "d = pdist(X); s_gd2.mds_direct(len(X), d, 1 / d)"
    },
    "isomap": {
        "scikit-learn": "from sklearn.manifold import Isomap; "
        "Isomap(n_neighbors=10).fit_transform(X)"
    },
    "pca": {
        "scikit-learn": "from sklearn.decomposition import PCA; PCA(2).fit_transform(X)"
    },
}


def seconds(code, table):
    """A slow call runs twice, in case the first fills a cache of compiled code."""
    times, command = [], [sys.executable, "-c", SCRIPT.format(code), table]
    while len(times) < 2 or (len(times) < 5 and sum(times) < 3):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            return "missing"
        times.append(float(done.stdout.split()[-1]))
    return f"{min(times):.2f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        np.save(table := Path(folder, "digits.npy"), workloads.digits())
        print("| Call | Seconds | Peers |\n|---|---|---|")
        print(f"| `import lowdim` | {seconds('import lowdim', table)} | |")
        for name, peers in CALLS.items():
            ours = seconds(f"import lowdim; lowdim.{name}(X)", table)
            theirs = (f"{peer} {seconds(code, table)}" for peer, code in peers.items())
            print(f"| `{name}` | {ours} | {', '.join(theirs)} |", flush=True)
