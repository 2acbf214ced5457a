"""Split a table that holds rankings into features and a rank matrix.

`read.py` runs the steps. `find_form.py` decides which of the four forms the rankings have, and
`positions.py`, `orders.py`, `choices.py` and `long.py` each read one form.
`lists.py` reads orders that are written as lists, and `labels_as_rows.py` a table with a row for
each label.
"""
