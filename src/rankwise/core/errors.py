"""The errors that rankwise raises on purpose.

A message names an option in backticks, as in `min_coverage=0.2` or `exclude`. A command shows
it as a flag if it has that flag (`cli/messages.py`).
"""


class RankwiseError(Exception):
    """The base of every error that rankwise raises on purpose.

    Examples:
        >>> import rankwise
        >>> try:
        ...     rankwise.load("absent.rankwise")
        ... except rankwise.RankwiseError as error:
        ...     print(error)
        Cannot read absent.rankwise: No such file or directory. Check the path.
    """


class InputError(RankwiseError, ValueError):
    """The data or an option cannot be used. The message names the cause and the way out.

    Examples:
        >>> import rankwise
        >>> try:
        ...     rankwise.PairwiseRanker().fit([[20], [70]], [[1, 2]])
        ... except rankwise.InputError as error:
        ...     print(error)
        X has 2 rows, but Y has 1. Give one ranking for each row.
    """
