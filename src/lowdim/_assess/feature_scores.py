feature_scores = NotImplemented
