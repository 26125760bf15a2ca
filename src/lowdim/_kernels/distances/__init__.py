"""Distances between rows, and their ranks."""
