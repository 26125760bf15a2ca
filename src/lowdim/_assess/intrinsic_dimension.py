intrinsic_dimension = NotImplemented
