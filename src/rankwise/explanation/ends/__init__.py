"""Stage 3: cut the top and the bottom from the ranking."""
