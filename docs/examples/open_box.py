"""Flatten an open box in eight ways. Its grid shows what each method gives up."""

import matplotlib.pyplot as plt

import lowdim.plot

box = lowdim.datasets.open_box()
X, along_the_walls = box.data, lowdim.Curvilinear(8)

maps = {
    "PCA crushes the walls": lowdim.pca(X),
    "Sammon compacts them": lowdim.sammon(X),
    "Isomap compacts them": lowdim.isomap(X, 8),
    "Curvilinear Sammon opens them": lowdim.sammon(X, metric=along_the_walls),
    "Kernel PCA folds them": lowdim.kernel_pca(X, gamma=0.2378),
    "CCA tears them": lowdim.cca(X),
    "CDA tears them": lowdim.cda(X, 8),
    "Isotop unfolds the box whole": lowdim.isotop(X, 8),
}

figure, axes = plt.subplots(2, 4, figsize=(14, 7.5), layout="constrained")
for (title, fit), ax in zip(maps.items(), axes.flat, strict=True):
    auc = lowdim.quality(X, fit).auc
    print(f"{title:32}AUC {auc:.3f}")
    lowdim.plot.graph(fit, box.edges, color=X[:, 2], ax=ax, legend=False)
    ax.set_title(f"{title}\nAUC {auc:.2f}")
    ax.set_axis_off()

figure.savefig("open_box.png", dpi=100)
print("wrote open_box.png")
