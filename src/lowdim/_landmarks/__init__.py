"""When a method works from a sample of the rows, and which rows those are."""
