"""Prototypes and their cells: all that quantize, som and local_pca share."""
