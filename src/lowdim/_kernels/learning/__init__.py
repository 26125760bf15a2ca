"""The updates of NMF and of the autoencoder."""
