"""`segments`: rules for the kinds of row that rank the labels differently."""
