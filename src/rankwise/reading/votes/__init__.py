"""Read votes between two labels, or rankings of any form, without a column for each label.

`read.py` runs the steps, `pairs.py` reads a table of votes, and `winners.py` its winner column.
"""
