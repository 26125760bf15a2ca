"""The third floor: which rows are near which, and the paths between them."""
