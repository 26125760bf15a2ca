"""Maps that minimise a stress: Sammon's, and metric and non-metric MDS."""
