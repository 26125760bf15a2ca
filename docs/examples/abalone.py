"""Map 4,177 abalone shells with Sammon's mapping and Isomap, coloured by age."""

import time

import matplotlib.pyplot as plt

import lowdim.plot

shells = lowdim.datasets.abalone()
X = (shells.data - shells.data.mean(axis=0)) / shells.data.std(axis=0)
age = shells.target + 1.5  # A shell's age in years is its rings plus 1.5.

figure, axes = plt.subplots(1, 2, figsize=(12, 3.2), layout="compressed")
print(f"{len(X):,} shells, {X.shape[1]} measurements -> 2 axes")
print(f"{'method':8}{'Sammon stress':>15}{'quality (AUC)':>15}{'seconds':>9}")

for method, ax in zip((lowdim.sammon, lowdim.isomap), axes, strict=True):
    start = time.perf_counter()
    fit = method(X, p=2)
    seconds = time.perf_counter() - start

    # Both maps are judged against the same straight distances.
    stress = lowdim.stress(X, fit, kind="sammon", metric="euclidean")
    auc = lowdim.quality(X, fit).auc
    print(f"{method.__name__:8}{stress:15.5f}{auc:15.3f}{seconds:9.2f}")

    lowdim.plot.scatter(fit, age, ax=ax, legend=False, vmax=20)
    ax.set_title(f"{method.__name__}: AUC {auc:.3f} in {seconds:.2f} s")
    # A few shells with odd measurements lie far out. Zoom in on the others.
    ax.set(xlim=(-9, 11), ylim=(-4.5, 4.5))
    outside = (abs(fit[:, 0] - 1) > 10) | (abs(fit[:, 1]) > 4.5)
    ax.text(-8.7, -4.2, f"{outside.sum()} outside this view", color="grey", size=8)

figure.colorbar(axes[0].collections[0], ax=axes, label="age in years", extend="max")
figure.savefig("abalone.png", dpi=120)
print("wrote abalone.png")
