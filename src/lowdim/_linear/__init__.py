"""Maps that are a matrix: PCA, SVD, LDA and the choice of columns."""
