"""What a second worker gains on the large workloads."""

from functools import partial

import workloads
from measure import repeatedly

import lowdim

JOBS = {
    "sammon, abalone": (workloads.abalone, lowdim.sammon),
    "sammon, MNIST": (workloads.mnist, lowdim.sammon),
    "isomap, roll 10000": (partial(workloads.roll, 10_000), lowdim.isomap),
    "cda, MNIST": (workloads.mnist, lowdim.cda),
    "kernel_pca, MNIST": (workloads.mnist, lowdim.kernel_pca),
    "nmf, MNIST": (workloads.mnist, partial(lowdim.nmf, p=16)),
    "quantize, mixture": (workloads.mixture, partial(lowdim.quantize, m=256)),
    "som, mixture": (workloads.mixture, partial(lowdim.som, grid_shape=(20, 20))),
    "local_pca, mixture": (workloads.mixture, partial(lowdim.local_pca, m=64)),
}


def seconds(method, X, workers):
    return repeatedly(partial(method, X, workers=workers), budget=5)[1]


if __name__ == "__main__":
    print("| Case | One worker, s | Two, s | Gain |\n" + "|---" * 4 + "|")
    for name, (data, method) in JOBS.items():
        X = data()
        one, two = (seconds(method, X, workers) for workers in (1, 2))
        print(f"| {name} | {one:.3g} | {two:.3g} | {one / two:.2f}× |", flush=True)
