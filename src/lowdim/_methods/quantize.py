quantize = NotImplemented
