"""One reader for each file format, and one for data frames."""
