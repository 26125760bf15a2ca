"""Shortest paths through a neighbour graph, as a metric."""
