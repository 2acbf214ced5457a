"""Explain a ranked list. `explain.py` runs the stages, which have one folder each."""
