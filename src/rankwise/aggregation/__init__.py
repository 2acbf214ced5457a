"""Many rankings summed up as one order, or as a distribution. The algorithms are in `rankings/`."""
