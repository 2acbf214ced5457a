"""Tables that may not fit in memory: globs, large files and lazy frames, read in batches."""
