"""Maps that keep small distances, and may tear: CCA, CDA and Isotop."""
