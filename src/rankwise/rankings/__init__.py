"""The rank matrix, and what is computed from it alone: metrics, consensus, the Mallows model."""
