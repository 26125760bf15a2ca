"""Constrained ordination, and its permutation tests."""
