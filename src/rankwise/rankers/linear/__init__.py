"""Models that are linear in their features, and their solvers."""
