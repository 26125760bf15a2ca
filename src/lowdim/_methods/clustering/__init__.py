"""Groups of rows, found on the neighbour graph."""
