"""Two classes that PCA mixes and LDA separates."""

import matplotlib.pyplot as plt
import numpy as np

import lowdim.plot

# Both classes stretch along the diagonal, and differ only across it.
rng = np.random.default_rng(0)
y = np.repeat(["a", "b"], 300)
X = rng.multivariate_normal([0, 0], [[4, 3.8], [3.8, 4]], len(y))
X[y == "b"] += [1.5, -1.5]

figure, axes = plt.subplot_mosaic(
    [["data", "pca"], ["data", "lda"]], figsize=(10, 4.6), layout="constrained"
)
lowdim.plot.scatter(X, y, ax=axes["data"])
axes["data"].set_title("The rows, and the axis that each method keeps")

for name, fit in {"pca": lowdim.pca(X, 1), "lda": lowdim.lda(X, y)}.items():
    centre, direction = X.mean(axis=0), fit.components[0]
    tip = centre + 5 * direction / np.linalg.norm(direction)
    arrow = {"arrowstyle": "<-", "linewidth": 1.5}
    axes["data"].annotate(name, centre, tip, arrowprops=arrow, weight="bold")

    scores = fit[:, 0]
    wrong = np.mean((scores > 0) == (y == "a"))
    verdict = f"{name}: a cut at 0 misplaces {min(wrong, 1 - wrong):.0%} of the rows"
    print(verdict)
    bins = np.histogram_bin_edges(scores, 40)
    for label in ("a", "b"):
        axes[name].hist(scores[y == label], bins, alpha=0.6)
    axes[name].set(title=verdict, ylabel="rows")

figure.savefig("lda_and_pca.png", dpi=120)
print("wrote lda_and_pca.png")
