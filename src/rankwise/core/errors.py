"""The errors that rankwise raises on purpose.

A message names an option in backticks, as in `min_coverage=0.2` or `exclude`. The command line
shows the same words as flags.
"""


class RankwiseError(Exception):
    """The base of every error that rankwise raises on purpose."""


class InputError(RankwiseError, ValueError):
    """The data or an option cannot be used. The message names the cause and the way out."""
