"""Stage 6: choose the few rules that single out each end from the whole list."""
