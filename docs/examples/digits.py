"""Map 1,797 handwritten digits in four ways, and compare what each map keeps."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

import lowdim.plot

X, digit = load_digits(return_X_y=True)
ranking = lowdim.compare(X, ["multiscale_sne", "tsne", "cda", "sammon"])
print(ranking)

layout = [["multiscale_sne", "tsne", "curves"], ["cda", "sammon", "curves"]]
figure, axes = plt.subplot_mosaic(
    layout, figsize=(13, 7), width_ratios=(1, 1, 1.2), layout="constrained"
)
for name, fit in ranking.items():
    lowdim.plot.scatter(fit, digit.astype(str), ax=axes[name], legend=False, s=6)
    axes[name].set(title=f"{name}: AUC {ranking.auc[name]:.3f}", xlabel="", ylabel="")
    axes[name].set(xticks=[], yticks=[])
lowdim.plot.rnx(ranking.quality, ax=axes["curves"])
figure.savefig("digits.png", dpi=100)
print("wrote digits.png")
