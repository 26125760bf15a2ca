"""Neighbour embeddings: t-SNE and multiscale SNE."""
