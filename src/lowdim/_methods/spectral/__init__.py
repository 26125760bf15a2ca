"""Maps made of the eigenvectors of a kernel or of a graph."""
