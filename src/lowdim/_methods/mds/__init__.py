"""Maps that minimise a stress: Sammon, metric and non-metric MDS."""
