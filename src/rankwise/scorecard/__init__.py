"""A readable classifier: bin the columns, select rules, and round their weights to points."""
