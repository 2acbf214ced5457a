"""The base of every result, and the ways to show one. Nothing here computes a result."""

from collections.abc import Mapping
from typing import Any

Plain = Mapping[str, Any]  # The fields of a result, as dicts, lists, numbers and text.
