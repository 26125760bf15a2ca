"""Map 200 prototypes of the abalone shells in four ways, coloured by their mean age."""

import matplotlib.pyplot as plt

import lowdim.plot

shells = lowdim.datasets.abalone()
plausible = shells.data[:, 2] < 0.5  # Two shells are recorded as far too high.
X = shells.data[plausible]
X = (X - X.mean(axis=0)) / X.std(axis=0)
age = shells.target[plausible] + 1.5  # The age in years is the rings plus 1.5.

# One codebook serves three methods. A SOM finds its own, on a grid of the same size.
codebook = lowdim.quantize(X, 200)
fits = {
    "Sammon": lowdim.sammon(X, prototypes=codebook),
    "CCA": lowdim.cca(X, prototypes=codebook),
    "SOM": lowdim.som(X, (20, 10)),
    "Isotop": lowdim.isotop(X, prototypes=codebook),
}

figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
print(f"{'AUC of':8}{'prototypes':>12}{'all shells':>12}")
for (name, fit), ax in zip(fits.items(), axes.flat, strict=True):
    places = fit.positions if name == "SOM" else fit.prototype_embedding
    auc = lowdim.quality(fit.codebook.prototypes, places).auc
    print(f"{name:8}{auc:12.3f}{lowdim.quality(X, fit).auc:12.3f}")

    mean_age = fit.codebook.average(age)
    lowdim.plot.scatter(places, mean_age, ax=ax, legend=False, vmin=5, vmax=18, s=40)
    ax.set_title(f"{name}: AUC {auc:.2f}")

dots = axes[0, 0].collections[0]
figure.colorbar(dots, ax=axes, label="mean age in years", extend="both")
figure.savefig("abalone_prototypes.png", dpi=100)
print("wrote abalone_prototypes.png")
