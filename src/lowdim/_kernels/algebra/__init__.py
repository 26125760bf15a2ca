"""Products, moments, solvers and interpolation."""
