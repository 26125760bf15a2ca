"""The old home of `has_missing`."""

from lowdim._linear.missing import has_missing

has_gaps = has_missing
