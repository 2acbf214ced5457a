"""From format 2, which rankwise 0.2.0 wrote, to format 3.

The kinds are the same. A step takes the content of one model, after the models inside it.
"""

from collections.abc import Callable
from typing import Any

from rankwise.core.state import State
from rankwise.storage.archive import Stored

_STEPS: dict[str, Callable[[State], State]] = {}


def to_next_format(tree: Any) -> Any:
    match tree:
        case Stored(kind, content):
            content = to_next_format(content)
            return Stored(kind, _STEPS[kind](content) if kind in _STEPS else content)
        case dict():
            return {key: to_next_format(item) for key, item in tree.items()}
    return tree
