"""Frozen records, and the files and pickles that hold them."""
