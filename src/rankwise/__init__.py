"""Predict rankings, know how sure they are, and see why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rankwise.errors import InputError as InputError
    from rankwise.errors import RankwiseError as RankwiseError
    from rankwise.explanation.pipeline import explain as explain
    from rankwise.explanation.result import Explanation as Explanation
    from rankwise.tables import read_table as read_table

__version__ = "0.1.0"

# Each name is imported on first use, so that one job never pays for the other's libraries.
_HOMES = {
    "Explanation": "explanation.result",
    "InputError": "errors",
    "RankwiseError": "errors",
    "explain": "explanation.pipeline",
    "read_table": "tables",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rankwise' has no attribute {name!r}")
    return getattr(import_module(f"rankwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
