"""The errors that rankwise raises on purpose, at their public path."""

from rankwise.core.errors import InputError, RankwiseError

__all__ = ["InputError", "RankwiseError"]
