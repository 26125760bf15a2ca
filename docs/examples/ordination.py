"""From a table of species counts to a figure for a paper.

NMDS on Bray-Curtis places the sites, `explain` tests the soil and the land use against
that map, and one biplot shows it all. The meadows are simulated: the species answer to
moisture and nitrogen, and not to the slope.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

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
# The same, as each kind of management leaves them on average.
USES = {"grazed": (0.25, 0.3), "manured": (0.45, 0.8), "rewetted": (0.8, 0.35)}

rng = np.random.default_rng(0)
use = np.repeat(list(USES), 12)
soil = rng.normal([USES[each] for each in use], 0.11)
unsuited = np.sum((soil[:, None] - list(OPTIMA.values())) ** 2, axis=2)
names = [f"s{at + 1}" for at in range(len(use))]
counts = pd.DataFrame(rng.poisson(25 * np.exp(-unsuited / 0.1)), names, list(OPTIMA))
sites = pd.DataFrame(soil, names, ["moisture", "nitrogen"]).assign(
    slope=rng.uniform(0, 15, len(use)), use=use, farm=["east", "west"] * 18
)

fit = lowdim.nonmetric_mds(counts, 2, metric="braycurtis")
print(f"{len(counts)} sites, {len(OPTIMA)} species: stress {fit.stress:.3f}")
print(lowdim.explain(fit, sites))
print("against the true soil:", lowdim.procrustes(soil, fit, permutations=999))

figure, ax = plt.subplots(figsize=(9, 6.5), layout="constrained")
lowdim.plot.biplot(
    counts,
    fit,
    kind="weighted",
    variables=lowdim.explain(fit, sites[["moisture", "nitrogen", "slope"]]),
    color=sites["use"],
    palette={"grazed": "#e69f00", "manured": "#009e73", "rewetted": "#56b4e9"},
    style=sites["farm"],
    outline="ellipse",
    labels=True,
    ax=ax,
)
ax.set_title(f"Meadows by NMDS (stress {fit.stress:.3f}). A dashed arrow has p > 0.05")
figure.savefig("ordination.png", dpi=120)
print("wrote ordination.png")
