"""The nearest training rows of a query, and the ranking that they give."""
