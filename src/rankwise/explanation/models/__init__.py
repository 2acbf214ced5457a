"""Stage 2: when no ranking is given, a model scores the rows."""
