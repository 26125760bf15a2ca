"""Maps that are a function of the columns: PCA, its relatives, NMF and autoencoders."""
