"""Stage 4: turn each column into conditions, and count them in both ends."""
