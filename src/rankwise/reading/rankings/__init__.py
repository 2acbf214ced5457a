"""Split a table that holds rankings into features and a rank matrix.

`read_rankings.py` runs the steps. `find_form.py` decides which of the four forms the rankings have,
and `wide.py`, `orders.py`, `choices.py` and `long.py` each read one form. `lists.py` reads orders
that are lists, and `labels_as_rows.py` a table with a row for each label. `positions.py` decides
whether numbers are positions or scores, and `statuses.py` which runs failed.
"""
