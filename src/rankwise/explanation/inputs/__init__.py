"""Stage 1: check the options, open the table, and read its ranking."""
