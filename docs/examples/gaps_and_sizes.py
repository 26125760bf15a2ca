"""Map groups of known places and sizes by PCA, t-SNE and multiscale SNE.

PCA keeps where the groups lie, and loses their insides. t-SNE keeps each row's
neighbours, and makes all sizes and gaps alike. `multiscale_sne` keeps much of each.
"""

import matplotlib.pyplot as plt
import numpy as np

import lowdim.plot

rng = np.random.default_rng(0)
# For each group: its centre's first two coordinates, and its spread on all twelve.
groups = {
    "tight": (0, 0, 0.5),
    "its twin": (7, 0, 0.5),
    "medium": (0, 14, 1.0),
    "loose": (25, 25, 2.5),
    "far and tight": (60, 0, 0.5),
    "far and loose": (60, 18, 2.0),
}
X = np.vstack(
    [
        np.pad([x, y], (0, 10)) + spread * rng.standard_normal((400, 12))
        for x, y, spread in groups.values()
    ]
)
names = np.repeat(list(groups), 400)

figure, axes = plt.subplots(1, 3, figsize=(14, 4.6), layout="constrained")
for ax, method in zip(
    axes, [lowdim.pca, lowdim.tsne, lowdim.multiscale_sne], strict=True
):
    fit = method(X, 2)
    scores = lowdim.quality(X, fit)
    lowdim.plot.scatter(fit, names, ax=ax, legend=ax is axes[0], s=4)
    title = (
        f"{method.__name__}\nneighbours {scores.r_nx[9]:.2f}, "
        f"layout {scores.layout:.2f}, density {scores.density:.2f}"
    )
    ax.set(title=title, xlabel="", ylabel="", xticks=[], yticks=[])
figure.savefig("gaps_and_sizes.png", dpi=100)
print("wrote gaps_and_sizes.png")
