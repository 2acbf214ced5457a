"""A classifier that is its own explanation: grid -> proposals -> selection -> points."""
