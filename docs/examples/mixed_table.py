"""From a frame with categories, dates and gaps to a saved model that flags new rows.

The survey of birds is simulated. Some of the next season's are of a species that the
model has never seen.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import lowdim.plot

rng = np.random.default_rng(0)
FAT = pd.CategoricalDtype(["lean", "fair", "fat"], ordered=True)

# Wing in mm, mass in g, the usual habitat, and the usual day of the year.
SPECIES = {
    "warbler": (62, 10, "reeds", 130),
    "finch": (86, 23, "hedge", 190),
    "thrush": (117, 72, "wood", 280),
    "sandpiper": (112, 48, "shore", 140),
}


def survey(species, n):
    wing, mass, habitat, day = SPECIES[species]
    size, condition = rng.normal(size=(2, n))
    strays = rng.choice(["reeds", "hedge", "wood"], n)
    birds = pd.DataFrame(
        {
            "wing": wing * (1 + 0.04 * size),
            "mass": mass * (1 + 0.06 * size + 0.08 * condition),
            "fat": pd.cut(condition, [-9, -0.5, 0.5, 9], labels=FAT.categories),
            "habitat": np.where(rng.random(n) < 0.9, habitat, strays),
            "caught": pd.Timestamp("2024")
            + pd.to_timedelta(rng.normal(day, 20, n), "D"),
        }
    )
    gaps = rng.random(birds.shape) < 0.1
    gaps[:, 0] = False  # The wing is always measured.
    return birds.mask(gaps).assign(species=species)


known = ["warbler", "finch", "thrush"]
birds = pd.concat([survey(species, 150) for species in known], ignore_index=True)
species = birds.pop("species")
print(birds.head(), f"\n{birds.isna().any(axis=1).mean():.0%} of the rows have a gap")

metric = lowdim.Gower(weights={"wing": 2, "mass": 2, "fat": 0.5})
fit = lowdim.sammon(birds, 2, metric=metric)
print(fit, lowdim.quality(birds, fit))
fit.save("birds.npz")

model = lowdim.load("birds.npz")
new = pd.concat([survey(name, 15) for name in SPECIES], ignore_index=True)
places, novelty = model.transform(new), model.novelty(new)
print(new.assign(flagged=novelty > 1).groupby("species")["flagged"].mean())

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
lowdim.plot.scatter(fit, species, ax=left, alpha=0.5)
left.scatter(*places[novelty <= 1].T, color="black", marker="+")
left.scatter(*places[novelty > 1].T, color="crimson", marker="x")
left.set_title("The survey, with new birds: + usual, × flagged")

right.scatter(new["species"], novelty, color=np.where(novelty > 1, "crimson", "black"))
right.axhline(1, color="0.6", linestyle="--")
right.set(title="Novelty of the new birds", ylabel="novelty", xmargin=0.15)
figure.savefig("mixed_table.png", dpi=120)
print("wrote mixed_table.png")
