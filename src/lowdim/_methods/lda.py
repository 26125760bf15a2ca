LDAResult = NotImplemented
lda = NotImplemented
