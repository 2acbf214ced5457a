"""The few rules that single out an end from the whole list: grow, tune, prune, cover."""
