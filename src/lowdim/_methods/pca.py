PCAResult = NotImplemented
pca = NotImplemented
