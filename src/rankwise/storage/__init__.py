"""Saving and loading, in a versioned archive that holds data and never code."""

import os
from typing import Any

from rankwise.errors import InputError
from rankwise.storage.archive import read_archive, reading, write_archive
from rankwise.storage.rankers import pack_ranker, unpack_ranker

__all__ = ["load", "save"]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted ranker to `path`, as one zip archive of JSON and plain arrays.

    The same model always gives the same bytes, and a failure leaves an older file as it was.
    A ranker around your own estimator or metric is refused: use joblib or skops for those.
    """
    write_archive(path, "ranker", pack_ranker(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. No code in the file is run.

    A file that is missing, damaged, foreign or from a newer rankwise raises `InputError`.
    """
    kind, content = read_archive(path)
    if kind != "ranker":
        raise InputError(f"{path} holds a kind of model, {kind!r}, that needs a newer rankwise.")
    with reading(path):
        return unpack_ranker(content)
