"""Prototypes and their cells: k-means, neural gas and local planes."""
