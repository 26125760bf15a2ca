LocalPCAResult = NotImplemented
local_pca = NotImplemented
