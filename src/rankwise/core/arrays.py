"""Names for the NumPy arrays that pass between modules."""

from typing import Annotated, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]
Int32s: TypeAlias = NDArray[np.int32]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.intp]  # Row numbers, counted from 0.

# A kernel is compiled for its annotations, where an array has one dimension unless these say more.
_Array = TypeVar("_Array")
TwoD: TypeAlias = Annotated[_Array, ("ndim", 2)]
ThreeD: TypeAlias = Annotated[_Array, ("ndim", 3)]
ReadOnly: TypeAlias = Annotated[_Array, ("readonly", True)]  # Such as a view of a polars column.
