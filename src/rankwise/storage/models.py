"""A model as the name of its class and its state, and which classes a file may name.

Those are the classes that the package exports and that have a state. A file never names a module,
and loading imports only the module of each class that it meets.
"""

from collections.abc import Callable
from typing import Any

import rankwise
from rankwise.core.errors import InputError
from rankwise.core.state import SAVE_ELSEWHERE, Savable
from rankwise.storage.archive import UPGRADE, Stored


def to_stored(model: Any) -> Stored:
    """The model as plain data, with the models inside it."""
    name = type(model).__name__
    if type(model) is not _savable_class(name):
        raise InputError(
            f"A {name} cannot be saved, as it is not one of rankwise's own models, and a saved "
            f"file holds no code. {SAVE_ELSEWHERE}"
        )
    return Stored(name, _replace(model._to_state(), _has_state, to_stored))


def from_stored(stored: Stored) -> Any:
    """Rebuild the models inside `stored`, and then the model itself."""
    if (cls := _savable_class(stored.kind)) is None:
        raise InputError(
            f"The file holds a {stored.kind!r}, which this version does not know. {UPGRADE}"
        )
    return cls._from_state(
        _replace(stored.content, lambda value: isinstance(value, Stored), from_stored)
    )


def _savable_class(name: str) -> type[Savable] | None:
    found = getattr(rankwise, name) if name in rankwise.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Savable) else None


def _has_state(value: Any) -> bool:
    return hasattr(value, "_to_state")  # Far faster than `isinstance` with a protocol.


def _replace(tree: Any, is_model: Callable[[Any], bool], convert: Callable[[Any], Any]) -> Any:
    """A copy of `tree`, in which each model is converted."""
    match tree:
        case dict():
            return {key: _replace(item, is_model, convert) for key, item in tree.items()}
        case list():
            return [_replace(item, is_model, convert) for item in tree]
        case tuple():
            return tuple(_replace(item, is_model, convert) for item in tree)
    return convert(tree) if is_model(tree) else tree
