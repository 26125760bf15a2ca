"""Stress maps, and the unfolding of CCA, CDA and Isotop."""
