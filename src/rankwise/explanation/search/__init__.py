"""Stage 5: find every rule that passes the thresholds, and test it."""
