"""Work on blocks of rows, so that the probabilities of all the rows are never in memory at once."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats

Result = TypeVar("Result", bound=NDArray[Any] | tuple[NDArray[Any], ...])
RowChoice = NDArray[np.intp] | slice

ALL_ROWS = slice(None)
_BLOCK_ROWS = 4096
_BLOCK_PAIRS = 1 << 22  # With many labels, blocks shrink to hold this many probabilities.
_SMALL_PAIRS = 1 << 17


def map_blocks(function: Callable[[Floats], Result], X: Floats, n_labels: int) -> Result:
    """Join what `function` gives for each block of the rows X."""
    size = max(1, min(_BLOCK_ROWS, _BLOCK_PAIRS // n_labels**2))
    return join_blocks([function(X[i : i + size]) for i in range(0, len(X), size)])


def small_blocks(pairwise: Floats) -> list[slice]:
    """Parts of the rows of `pairwise`, for work that makes many arrays of the size of its part."""
    size = max(1, _SMALL_PAIRS // pairwise.shape[1] ** 2)
    return [slice(i, i + size) for i in range(0, len(pairwise), size)]


def join_blocks(parts: list[Result]) -> Result:
    """Join the results for blocks of rows, each of which is an array or a tuple of arrays."""
    if isinstance(parts[0], tuple):
        return cast(Result, tuple(map(np.concatenate, zip(*parts, strict=True))))
    return cast(Result, np.concatenate(parts))
