"""What the families share: the result, its placers, and novelty."""
