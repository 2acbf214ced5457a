"""Reproduce the results of the two papers, and write them into docs/appendix/papers.md."""
