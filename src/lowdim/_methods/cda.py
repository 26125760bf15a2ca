CDAResult = NotImplemented
cda = NotImplemented
