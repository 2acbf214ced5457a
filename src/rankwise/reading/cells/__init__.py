"""Decide what the cells of a column hold: booleans, numbers, ranks, dates or text."""
