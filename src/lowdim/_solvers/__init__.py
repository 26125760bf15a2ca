"""The numerical methods, on plain arrays."""
