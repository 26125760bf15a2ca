"""From the counts of two batches to a map with named groups, in an AnnData."""

import harmonypy
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc
from scipy.sparse import csr_matrix

import lowdim

# Simulated counts: six types of cell, of which some are rare, read in two batches.
rng = np.random.default_rng(0)
cell_type = rng.choice(6, 3000, p=[0.35, 0.25, 0.2, 0.12, 0.05, 0.03])
batch = rng.integers(2, size=3000)
types, batches = rng.normal(0, 0.5, (6, 800)), rng.normal(0, 0.25, (2, 800))
rates = np.exp(rng.normal(-1.5, 1, 800) + types[cell_type] + batches[batch])
depths = rng.lognormal(0, 0.3, (3000, 1))
cells = sc.AnnData(csr_matrix(rng.poisson(depths * rates), dtype=np.float32))
cells.var_names = [f"gene{at}" for at in range(800)]
cells.obs["batch"] = pd.Categorical(batch)

sc.pp.normalize_total(cells)
sc.pp.log1p(cells)

# Harmony goes between the PCA and the graph. Without it, each type is two groups.
components = lowdim.pca(cells.X, 20).embedding
corrected = harmonypy.run_harmony(components, cells.obs, "batch", verbose=False).Z_corr
nn = lowdim.neighbors(corrected, 24)
groups = lowdim.cluster(corrected, neighbors=nn)
fit = lowdim.multiscale_sne(corrected, neighbors=nn)

# The components found the groups, and the genes name them.
markers = lowdim.describe(cells.to_df(), groups)
lowdim.plot.scatter(fit, groups, names=markers)
plt.savefig("single_cells.png", dpi=120, bbox_inches="tight")

cells.obs["group"], cells.obsm["X_map"] = pd.Categorical(groups.labels), fit.embedding
print(groups)
print(pd.crosstab(cell_type, groups.labels, rownames=["type"], colnames=["group"]))
