"""Benchmarks of explaining a ranked list."""
