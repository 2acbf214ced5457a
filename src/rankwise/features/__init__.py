"""A table becomes a matrix of numbers, for rankers and trained models alike."""
