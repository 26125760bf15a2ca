"""Metrics. A `Space` is rows under a fitted metric."""
