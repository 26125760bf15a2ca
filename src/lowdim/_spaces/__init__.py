"""Metrics, and rows under a metric."""
