"""Judge rankers: label deletion, repeated cross-validation and accuracy-rejection curves."""
