"""The order that disagrees least with many rankings."""
