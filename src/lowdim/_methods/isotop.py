IsotopResult = NotImplemented
isotop = NotImplemented
