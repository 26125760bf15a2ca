"""Everything that a caller hands over. No package above knows a frame library."""
