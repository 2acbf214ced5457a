"""Randomised forests and boosted trees."""
