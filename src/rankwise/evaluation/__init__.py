"""Judge rankers: cross-validation with labels deleted, and what its held-out predictions show."""
