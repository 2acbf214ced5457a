"""A file or a frame becomes typed columns, with a note for everything that was assumed."""
