"""From species counts and site variables to the triplot and the tables of a paper.

The streams are simulated. Their invertebrates answer to the current and to the land
use upstream, and differ between catchments. They do not answer to the shade.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import lowdim.plot

# The current and the nutrients, from 0 to 1, at which each taxon does best.
OPTIMA = {
    "stonefly": (0.9, 0.1),
    "flat mayfly": (0.75, 0.25),
    "blackfly": (0.9, 0.6),
    "net caddis": (0.65, 0.7),
    "riffle beetle": (0.6, 0.35),
    "cased caddis": (0.35, 0.15),
    "shrimp": (0.45, 0.5),
    "damselfly": (0.1, 0.3),
    "pond snail": (0.15, 0.6),
    "leech": (0.4, 0.85),
    "bloodworm": (0.1, 0.9),
}
NUTRIENTS = {"forest": 0.25, "pasture": 0.5, "arable": 0.75}

rng = np.random.default_rng(0)
catchment = np.repeat(range(4), 12)
sites = pd.DataFrame(
    {
        "current": rng.uniform(0.1, 0.9, 48),
        "use": np.tile(list(NUTRIENTS), 16),
        "shade": rng.uniform(0, 100, 48),
        "catchment": np.array(list("ABCD"))[catchment],
    },
    index=[f"reach {at + 1}" for at in range(48)],
)
habitat = np.column_stack([sites.current, rng.normal(sites.use.map(NUTRIENTS), 0.06)])
unsuited = np.sum((habitat[:, None] - list(OPTIMA.values())) ** 2, axis=2)
local = rng.lognormal(0, 0.4, (4, len(OPTIMA)))[catchment]
means = 30 * local * np.exp(-unsuited / 0.2) * rng.lognormal(0, 0.3, local.shape)
counts = pd.DataFrame(rng.poisson(means), sites.index, list(OPTIMA))

variables, blocks = sites[["current", "use", "shade"]], sites.catchment
permanova = lowdim.rda(counts, variables, given=blocks, metric="braycurtis")
print("PERMANOVA within catchments:", permanova.test("margin", strata=blocks), sep="\n")
spread = lowdim.dispersion(counts, sites.use, metric="braycurtis", strata=blocks)
print("\nDispersion by land use:", spread, sep="\n")

fit = lowdim.canonical_correspondence(counts, variables, given=blocks)
print(f"\nCCA explains {fit.r2:.0%} of the inertia, or {fit.adjusted_r2:.0%} adjusted.")
print(fit.summary().round(3), fit.test("axis", strata=blocks), sep="\n\n")

figure, ax = plt.subplots(figsize=(8.5, 6.5), layout="constrained")
colors = {"forest": "#009e73", "pasture": "#56b4e9", "arable": "#e69f00"}
lowdim.plot.biplot(fit, color=sites.use, palette=colors, ax=ax)
ax.set_title("Stream invertebrates by CCA, given the catchment")
figure.savefig("communities.png", dpi=120)
print("wrote communities.png")
