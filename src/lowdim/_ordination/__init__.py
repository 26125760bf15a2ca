"""Constrained ordination: the axes that outside variables explain, and their tests."""
