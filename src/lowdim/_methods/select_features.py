SelectionResult = NotImplemented
select_features = NotImplemented
