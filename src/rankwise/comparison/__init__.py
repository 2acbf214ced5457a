"""Compare two rankings of the same rows. Start with `compare.py`."""
