"""Stage 7: gather what the terminal, the report and a saved file show."""
