"""Cutting rows into cells around prototypes."""
