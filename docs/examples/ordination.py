"""Ordinate a table of species counts: NMDS on Bray-Curtis, with species scores.

The meadow is simulated, so the map can be checked against the gradients behind it.
"""

import matplotlib.pyplot as plt
import numpy as np

import lowdim.plot

# The moisture and the nitrogen, from 0 to 1, at which each species does best.
OPTIMA = {
    "thyme": (0.05, 0.1),
    "sorrel": (0.1, 0.45),
    "mugwort": (0.1, 0.9),
    "fescue": (0.3, 0.2),
    "yarrow": (0.3, 0.6),
    "ryegrass": (0.45, 0.85),
    "clover": (0.5, 0.5),
    "moor grass": (0.65, 0.1),
    "nettle": (0.7, 0.95),
    "buttercup": (0.7, 0.65),
    "rush": (0.85, 0.4),
    "sundew": (0.95, 0.05),
    "reed": (0.95, 0.8),
}

rng = np.random.default_rng(0)
soil = rng.random((60, 2))
unsuited = np.sum((soil[:, None] - list(OPTIMA.values())) ** 2, axis=2)
counts = rng.poisson(25 * np.exp(-unsuited / 0.1))

fit = lowdim.nonmetric_mds(counts, 2, metric="braycurtis")
agreement = lowdim.quality(soil, fit, metric="euclidean").auc
print(f"{len(counts)} sites, {len(OPTIMA)} species: stress {fit.stress:.3f}")
print(f"agreement with the true soil conditions (AUC): {agreement:.2f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
lowdim.plot.biplot(
    counts, fit, kind="weighted", feature_names=list(OPTIMA), color=soil[:, 0], ax=left
)
left.set_title("Sites by moisture, and the species' scores")
lowdim.plot.shepard(counts, fit, ax=right)
right.set_title(f"Shepard diagram: stress {fit.stress:.3f}")
figure.savefig("ordination.png", dpi=120)
print("wrote ordination.png")
