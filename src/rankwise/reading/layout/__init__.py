"""Find the table among what people put around it: titles, units, totals and footnotes."""
