"""Eigenpairs, descents, moments and norms, on plain arrays and Tables."""
