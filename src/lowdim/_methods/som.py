SOMResult = NotImplemented
som = NotImplemented
