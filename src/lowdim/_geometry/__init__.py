"""Distances between rows: metrics, neighbour graphs, prototypes, interpolation."""
