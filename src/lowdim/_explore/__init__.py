"""The interactive page: what it holds, and its script."""
