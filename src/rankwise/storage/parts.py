"""Rebuild the learners inside a ranker from a file. Kernels check no bounds, so this does."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rankwise.core.shapes import check_shape, count, number
from rankwise.rankers.engines.boosting import Boosted
from rankwise.rankers.engines.designs import Design
from rankwise.rankers.engines.learners import Utilities
from rankwise.rankers.engines.tree_kernels import Woods

Sizes = dict[str, int]

_WOODS = {
    "offset": ("float64", "d"),
    "scale": ("float64", "d"),
    "roots": ("int64", "r"),
    "nodes": ("int32", "k4"),
    "cuts": ("float32", "k"),
    "rows": ("int32", "tn"),
    "tiers": ("int16", "nm"),
    "weights": ("float64", "n"),
    "prior": ("float64", "mm"),
}
_DESIGN = {
    "mean": ("float64", "d"),
    "factor": ("float64", "d"),
    "landmarks": ("float64", "kd"),
    "center": ("float64", "t"),
    "projection": ("float64", "tf"),
}
_BOOSTED = {
    "edges": ("float64", "de"),
    "pairs": ("int64", "t2"),
    "features": ("int32", "tk"),
    "cuts": ("uint8", "tk"),
    "leaves": ("float64", "tk"),
}


def check_arrays(
    state: dict[str, Any], arrays: dict[str, tuple[str, str]], sizes: dict[str, int]
) -> None:
    """Each of `arrays` has a type and axes. A letter stands for one size, which `sizes` learns."""
    for name, (dtype, axes) in arrays.items():
        array = state[name]
        if not isinstance(array, np.ndarray) or array.dtype != dtype or array.ndim != len(axes):
            raise ValueError(f"{name} is not a {len(axes)}-D array of {dtype}")
        shape = tuple(map(sizes.setdefault, axes, array.shape))
        if array.shape != shape:
            raise ValueError(f"{name} has the shape {array.shape}, where {shape} is needed")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")


def _finite(value: Any) -> bool:
    return number(value) and math.isfinite(value)


def _woods(plain: dict[str, Any], sizes: Sizes) -> Woods:
    check_arrays(plain, _WOODS, sizes | {"4": 4})
    check_shape(plain, {"leaf_size": lambda size: count(size) and size < 2**31, "slope": _finite})
    woods = Woods(**plain)
    if not woods.is_sound(sizes["d"]):
        raise ValueError("its forest is not valid")
    return woods


def _utilities(plain: dict[str, Any], sizes: Sizes) -> Utilities:
    own = dict(sizes)
    check_arrays(plain["design"], _DESIGN, own)
    check_arrays(plain, {"coef": ("float64", "cm")}, own | {"c": own["f"] + 1})
    check_shape(plain["design"], {"degree": count, "width": _finite})
    design = Design(**plain["design"])
    if design.degree * own["d"] + own["k"] != own["t"] or design.degree < 1 or design.width <= 0:
        raise ValueError("its utilities are not valid")
    return Utilities(design, plain["coef"])


def _boosted(plain: dict[str, Any], sizes: Sizes) -> Boosted:
    check_arrays(plain, _BOOSTED, dict(sizes))
    if not (boosted := Boosted(**plain)).is_sound(sizes["m"]):
        raise ValueError("its boosted trees are not valid")
    return boosted


PARTS: dict[str, dict[str, Callable[[dict[str, Any], Sizes], Any]]] = {
    "ForestRanker": {"woods_": _woods},
    "AutoRanker": {
        "linear_": _utilities,
        "quadratic_": _utilities,
        "kernel_": _utilities,
        "woods_": _woods,
        "boosted_": _boosted,
    },
}
