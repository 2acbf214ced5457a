"""Explain a table that is not held: scan it for the exact cuts, then keep the ends and a sample."""
