"""A table that holds rankings, in any of their forms, becomes features and a rank matrix."""
