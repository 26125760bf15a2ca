"""When to fit on a sample of the rows, and which rows to take."""
