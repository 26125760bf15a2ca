SVDResult = NotImplemented
truncated_svd = NotImplemented
