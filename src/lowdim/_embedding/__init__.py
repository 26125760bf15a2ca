"""Neighbour embedding: t-SNE and multiscale SNE, on one engine."""
