"""Maps that are eigenvectors: classical scaling, Isomap and kernel PCA."""
