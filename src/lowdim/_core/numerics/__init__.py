"""Eigenpairs, L-BFGS, restarts and permutations, on plain arrays."""
