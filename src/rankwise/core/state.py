"""How a model gives its state to `save`, and takes it back from `load`.

A *state* is a dict of plain data: None, booleans, numbers, text, lists, tuples, dicts, and arrays
or polars frames that hold no objects. It may also hold other models, which are then saved with it.

A file may be damaged, and compiled kernels check no bounds, so a model checks all that it takes
back. Most models only declare a *layout*, which says what each attribute must be:

- an `Array`, with its type and axes;
- a subclass of `Part`, which has a layout of its own;
- or a shape of plain data, as in `core/shapes.py`.

A name that ends in `?` may be absent.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from rankwise.core.shapes import check_shape

State = dict[str, Any]
Layout = Mapping[str, Any]
Sizes = dict[str, int]

SAVE_ELSEWHERE = "Save it with joblib, or with skops."


@runtime_checkable
class Savable(Protocol):
    """What `save` and `load` need of a class. The package must also export it."""

    def _to_state(self) -> State:
        """All that the model needs. The same model gives the same state, in the same order."""

    @classmethod
    def _from_state(cls, state: State) -> Self:
        """Rebuild the model. A state that is not valid raises a ValueError or a KeyError."""


@dataclass(frozen=True)
class Array:
    """A finite array of one type, with a character for each axis.

    A digit is the size itself. A letter stands for the same size wherever it occurs in a layout.
    """

    dtype: str
    axes: str

    def check(self, name: str, value: Any, sizes: Sizes) -> None:
        """Raise a ValueError unless `value` fits. A letter that is new is added to `sizes`."""
        n_axes = len(self.axes)
        if not isinstance(value, np.ndarray) or value.dtype != self.dtype or value.ndim != n_axes:
            raise ValueError(f"{name} is not a {n_axes}-D array of {self.dtype}")
        shape = tuple(
            int(axis) if axis.isdigit() else sizes.setdefault(axis, size)
            for axis, size in zip(self.axes, value.shape, strict=True)
        )
        if value.shape != shape:
            raise ValueError(f"{name} has the shape {value.shape}, where {shape} is needed")
        if not np.isfinite(value).all():
            raise ValueError(f"{name} is not finite")


@dataclass(frozen=True)
class Part:
    """A dataclass inside a model, such as its trees. `_layout` has an entry for each field."""

    _layout: ClassVar[Layout]

    def _to_state(self) -> State:
        return parts_to_state({field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def _from_state(cls, state: State, sizes: Sizes) -> Self:
        """`sizes` holds the letters that the model has fixed. Other letters are the part's own."""
        sizes = dict(sizes)
        part = cls(**restore(state, cls._layout, sizes))
        part._check(sizes)
        return part

    def _check(self, sizes: Sizes) -> None:
        """Raise a ValueError for a fault that the layout cannot express, such as a bad index."""


def parts_to_state(attributes: Mapping[str, Any]) -> State:
    """The attributes, with each `Part` replaced by its state."""
    return {
        name: value._to_state() if isinstance(value, Part) else value
        for name, value in attributes.items()
    }


def restore(state: State, layout: Layout, sizes: Sizes) -> State:
    """Check `state` against `layout`, and return a copy in which each `Part` is rebuilt."""
    restored = {**state}
    for key, expected in layout.items():
        name = key.removesuffix("?")
        if name != key and name not in state:
            continue
        if isinstance(expected, Array):
            expected.check(name, state[name], sizes)
        elif isinstance(expected, type) and issubclass(expected, Part):
            restored[name] = expected._from_state(state[name], sizes)
        else:
            check_shape(state, {name: expected})
    return restored


def is_fitted(model: object) -> bool:
    """False for an estimator that has not been fitted. Any other model is always ready for use."""
    return bool(getattr(type(model), "__sklearn_is_fitted__", lambda _: True)(model))
