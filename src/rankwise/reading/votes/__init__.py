"""Read votes between two labels, or rankings of any form, without a column for each label."""
