NMFResult = NotImplemented
nmf = NotImplemented
