"""The Mallows model, and its exact likelihood for incomplete rankings."""
