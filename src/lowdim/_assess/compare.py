Comparison = NotImplemented
compare = NotImplemented
