"""One short recipe for each method."""
