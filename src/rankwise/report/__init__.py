"""Show plain data to a reader. Nothing here computes a result."""
