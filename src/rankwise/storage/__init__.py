"""Saving and loading, in a versioned archive that holds data and never code."""

import os
from typing import Any

from rankwise.core.errors import InputError
from rankwise.explanation.result import Explanation
from rankwise.storage.archive import read_archive, reading, write_archive
from rankwise.storage.explanations import pack_explanation, unpack_explanation
from rankwise.storage.rankers import pack_ranker, unpack_ranker
from rankwise.storage.scorecard import is_scorecard, pack_scorecard, unpack_scorecard
from rankwise.storage.wrappers import is_wrapper, pack_wrapper, unpack_wrapper

__all__ = ["load", "save"]

_UNPACKERS = {
    "explanation": unpack_explanation,
    "ranker": unpack_ranker,
    "scorecard": unpack_scorecard,
    "wrapper": unpack_wrapper,
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write an explanation, ranker or scorecard to `path`, as a zip of JSON and plain arrays.

    The same model always gives the same bytes, and a failure leaves an older file as it was.
    A ranker around your own estimator or metric is refused: use joblib or skops for those.
    """
    if isinstance(model, Explanation):
        write_archive(path, "explanation", pack_explanation(model))
    elif is_scorecard(model):
        write_archive(path, "scorecard", pack_scorecard(model))
    elif is_wrapper(model):
        write_archive(path, "wrapper", pack_wrapper(model))
    else:
        write_archive(path, "ranker", pack_ranker(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. No code in the file is run.

    A file that is missing, damaged, foreign or from a newer rankwise raises `InputError`.
    """
    kind, content = read_archive(path)
    unpack = _UNPACKERS.get(kind)
    if unpack is None:
        raise InputError(f"{path} holds a kind of model, {kind!r}, that needs a newer rankwise.")
    with reading(path):
        return unpack(content)
