"""Judging maps."""
