"""A file or a frame becomes typed columns, with a note for all that was assumed."""

from rankwise.tables.names import find_column
from rankwise.tables.numbers import as_numbers
from rankwise.tables.ranks import as_ranks
from rankwise.tables.reading import read_table
from rankwise.tables.table import Table

__all__ = ["Table", "as_numbers", "as_ranks", "find_column", "read_table"]
