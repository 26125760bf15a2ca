CCAResult = NotImplemented
cca = NotImplemented
