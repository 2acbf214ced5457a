"""Cross-validate rankers, and find out from the held-out predictions where they fail."""
