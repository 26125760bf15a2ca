"""Maps that may tear a manifold to lay it flat: CCA, CDA and Isotop."""
