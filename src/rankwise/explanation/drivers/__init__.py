"""An additive model of the ranking: what lifts each row, and how each column differs."""
