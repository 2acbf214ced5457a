"""A rank matrix that is a NumPy array, and also knows the names of its labels."""

from typing import Any, Self

import numpy as np


class NamedPositions(np.ndarray[Any, np.dtype[np.float64]]):
    """What `from_scores` makes of a frame. Copies, pickles and subsets of its rows keep the names.

    Anything else that is made from it has no names, since its columns may be other labels.
    """

    label_names: tuple[str, ...] | None = None

    def named(self, names: tuple[str, ...] | None) -> Self:
        self.label_names = names
        return self

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        if not isinstance(found, NamedPositions):
            return found
        if found.ndim == 2 and _picks_rows(key):
            return found.named(self.label_names)
        return found.view(np.ndarray)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = array.view(np.ndarray)
        return plain[()] if return_scalar else array if array is self else plain

    def __reduce__(self) -> Any:
        return _rebuild, (np.asarray(self), self.label_names)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.__reduce__()

    def copy(self, order: Any = "C") -> Self:
        return super().copy(order).named(self.label_names)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _picks_rows(key: Any) -> bool:
    rows, *rest = key if isinstance(key, tuple) and key else (key,)
    every = all(k is Ellipsis or (isinstance(k, slice) and k == slice(None)) for k in rest)
    return every and (isinstance(rows, slice) or np.ndim(rows) == 1)


def _rebuild(positions: Any, names: tuple[str, ...] | None) -> NamedPositions:
    return np.asarray(positions).view(NamedPositions).named(names)
