nonmetric_mds = NotImplemented
