"""Measure how far explanations can be trusted, and write it into docs/summary.md."""
