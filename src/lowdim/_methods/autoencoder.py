AutoencoderResult = NotImplemented
autoencoder = NotImplemented
