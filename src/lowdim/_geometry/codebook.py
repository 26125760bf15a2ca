Codebook = NotImplemented
