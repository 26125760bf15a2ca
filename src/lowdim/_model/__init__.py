"""What every fitted model is made of: a placer, a scale for novelty, and a result."""
