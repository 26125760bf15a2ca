"""From counts to clusters in scanpy, on lowdim's PCA, graph and map."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc
from scipy.sparse import csr_matrix

import lowdim

# Simulated counts: six types of cell, of which some are rare, in two lineages.
rng = np.random.default_rng(0)
cell_type = rng.choice(6, 3000, p=[0.35, 0.25, 0.2, 0.12, 0.05, 0.03])
lineages, types = rng.normal(0, 0.6, (2, 800)), rng.normal(0, 0.35, (6, 800))
rates = np.exp(rng.normal(-1.5, 1, 800) + lineages[cell_type % 2] + types[cell_type])
depths = rng.lognormal(0, 0.3, (3000, 1))
cells = sc.AnnData(csr_matrix(rng.poisson(depths * rates), dtype=np.float32))

sc.pp.normalize_total(cells)
sc.pp.log1p(cells)
cells.obsm["X_pca"] = lowdim.pca(cells.X, 20).embedding
sc.pp.neighbors(cells, transformer=lowdim.estimators.KNeighborsTransformer(15))
sc.tl.leiden(cells, resolution=0.5, flavor="igraph", n_iterations=2)

# The rows give the map its large scale too. For a graph that has been corrected for
# batches, pass cells.obsp["connectivities"] with metric="affinity" instead.
cells.obsm["X_map"] = lowdim.multiscale_sne(cells.obsm["X_pca"], 2).embedding

sc.pl.embedding(cells, "map", color="leiden", title="Leiden clusters", show=False)
plt.savefig("single_cells.png", dpi=120, bbox_inches="tight")
print(pd.crosstab(cell_type, cells.obs["leiden"], rownames=["type"]))
