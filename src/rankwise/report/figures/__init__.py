"""Figures with matplotlib, which is imported only when one is drawn. A module for each result."""
