"""The nearest rows of a space, and the graphs that they form."""
