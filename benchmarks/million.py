"""Every method on 100,000 and on 1,000,000 rows of 32 columns, with default options.

python benchmarks/million.py          # all
python benchmarks/million.py isomap   # some
"""

import sys
import warnings

import numpy as np
import workloads
from measure import in_new_process, once, repeatedly
from scipy.spatial.distance import pdist

import lowdim

METHODS = """
    pca truncated_svd lda nmf select_features classical_mds kernel_pca local_pca isomap
    metric_mds nonmetric_mds sammon cca cda som isotop autoencoder quantize
""".split()  # noqa: SIM905
MOST_GROWTH = 12
MOST_MEGABYTES = 2 * 128 + 500
MOST_UNEXPLAINED = 0.001


def cost(name, n):
    X, y = workloads.labelled_mixture(n)
    if name == "nmf":
        X -= X.min()
    second = {"lda": y, "select_features": y, "local_pca": 64, "quantize": 256}
    arguments = [X, second[name]] if name in second else [X]
    # The clusters lie far apart, which the graph methods rightly warn of.
    warnings.simplefilter("ignore", lowdim.LowdimWarning)
    return repeatedly(lambda: getattr(lowdim, name)(*arguments), budget=3)[1:]


def unroll(name):
    X, flat = workloads.roll_and_sheet(1_000_000)
    fit, seconds, _ = once(lambda: getattr(lowdim, name)(X))
    r = np.corrcoef(pdist(flat[:3000]), pdist(fit[:3000]))[0, 1]
    return seconds, 1 - r**2


def verdict(met):
    return "met" if met else "**missed**"


def main():
    names = sys.argv[1:] or METHODS
    print("| Method | 100,000 rows, s | 1,000,000 rows, s | Growth | MB | Verdict |")
    print("|---" * 6 + "|")
    for name in names:
        small, _ = in_new_process(cost, name, 100_000)
        large, megabytes = in_new_process(cost, name, 1_000_000)
        met = large <= MOST_GROWTH * small and megabytes < MOST_MEGABYTES
        figures = f"{small:.3g} | {large:.3g} | {large / small:.1f}× | {megabytes:.0f}"
        print(f"| {name} | {figures} | {verdict(met)} |", flush=True)
    print("\n| A swiss roll of 1,000,000 rows | s | 1 − r² | Verdict |")
    print("|---" * 4 + "|")
    for name in sorted({"isomap", "cda"} & set(names)):
        seconds, error = in_new_process(unroll, name)
        met = error < MOST_UNEXPLAINED
        print(f"| {name} | {seconds:.3g} | {error:.5f} | {verdict(met)} |", flush=True)


if __name__ == "__main__":
    main()
