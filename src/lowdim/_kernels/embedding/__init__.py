"""The affinities and the forces of the neighbour embeddings."""
