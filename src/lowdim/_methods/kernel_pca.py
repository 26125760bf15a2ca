KernelPCAResult = NotImplemented
kernel_pca = NotImplemented
