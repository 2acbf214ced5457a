"""Saving and loading, in a versioned archive that holds data and never code."""

import os
from typing import Any

from rankwise.core.errors import InputError
from rankwise.core.notes import warn_of
from rankwise.core.state import is_fitted
from rankwise.report.base import Result
from rankwise.report.origin import Origin
from rankwise.storage.archive import read_archive, reporting_damage, write_archive
from rankwise.storage.migrations import migrate
from rankwise.storage.models import from_stored, to_stored

__all__ = ["load", "save"]


def save(model: Any, path: str | os.PathLike[str], *, rows: bool | None = None) -> None:
    """Write a fitted estimator or a result to `path`, as a zip of JSON and plain arrays.

    The same model always gives the same bytes, and a failure leaves an older file as it was.
    A model that holds your own estimator, metric or subclass is refused: use joblib or skops.

    The file holds no row of your data, unless you give `rows=True`. Then an explanation keeps its
    lists, a comparison its moves, and an evaluation each row's results. Nearest neighbours cannot
    predict without their rows: they are saved with a warning, or refused if you give `rows=False`.

    Examples:
        >>> import pathlib, tempfile, rankwise
        >>> ranker = rankwise.PairwiseRanker().fit([[20], [70]], [[1, 2], [2, 1]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "drinks.rankwise")
        ...     rankwise.save(ranker, path)
        ...     path.exists()
        True
    """
    if not is_fitted(model):
        raise InputError(
            f"This {type(model).__name__} is not fitted yet. Call fit before saving it."
        )
    origin = {"origin": model._origin.to_plain()} if isinstance(model, Result) else {}
    if not rows and hasattr(model, "_without_rows"):
        model = model._without_rows()
    stored = to_stored(model)
    on_rows = model._notes_on_saving() if hasattr(model, "_notes_on_saving") and not rows else []
    if on_rows and rows is not None:
        raise InputError(
            "Nearest neighbours predict from their training rows, so they cannot be saved with "
            "`rows=False`. Give `rows=True`, or fit another ranker."
        )
    write_archive(path, stored.kind, stored.content | origin)
    warn_of(on_rows)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote, in this version or an earlier one. No code in the file is run.

    A file that is missing, damaged, not a model or from a newer rankwise raises `InputError`.

    Examples:
        >>> import pathlib, tempfile, rankwise
        >>> ranker = rankwise.PairwiseRanker().fit([[20], [70]], [[1, 2], [2, 1]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "drinks.rankwise")
        ...     rankwise.save(ranker, path)
        ...     loaded = rankwise.load(path)
        >>> loaded.predict([[65]]).tolist()
        [[2, 1]]
    """
    archive = read_archive(path)
    with reporting_damage(path):
        stored = migrate(archive)
        model = from_stored(stored)
        if isinstance(model, Result):
            model._record(Origin.from_plain(stored.content["origin"]))
        if not is_fitted(model):
            raise ValueError("its model is not fitted")
    return model
