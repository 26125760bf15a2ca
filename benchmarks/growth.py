"""Draw growth.png: time against N for sammon and isomap, beside their peers."""

import matplotlib.pyplot as plt
import workloads
from cases.distance_maps import sklearn_isomap
from cases.stress_maps import s_gd2_map
from measure import in_new_process, repeatedly

import lowdim

SIZES = [100, 300, 1000, 3000, 10_000, 30_000, 100_000, 1_000_000]


def s_gd2(X):
    return s_gd2_map(X, "sammon")


# Each panel's data, and for each line its call and the most rows that it is given.
PANELS = {
    "sammon, on 32 columns": (
        workloads.mixture,
        {"lowdim": (lowdim.sammon, SIZES[-1]), "s_gd2": (s_gd2, 3000)},
    ),
    "isomap, on a swiss roll": (
        workloads.roll,
        {
            "lowdim": (lowdim.isomap, SIZES[-1]),
            "scikit-learn": (sklearn_isomap, 10_000),
        },
    ),
}


def seconds(call, data, n):
    X = data(n)
    return repeatedly(lambda: call(X), budget=2)[1]


if __name__ == "__main__":
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="tight")
    for (title, (data, lines)), ax in zip(PANELS.items(), axes, strict=True):
        for label, (call, most) in lines.items():
            sizes = [n for n in SIZES if n <= most]
            times = [in_new_process(seconds, call, data, n) for n in sizes]
            ax.loglog(sizes, times, "o-", label=label)
        ax.axvspan(10_000, SIZES[-1], color="0.94", label="on landmarks", zorder=0)
        ax.set(title=title, xlabel="rows")
        ax.legend()
    axes[0].set_ylabel("seconds")
    figure.savefig("growth.png", dpi=100)
