"""The options of `read_rankings`, and the columns that they set aside, such as weights and ids."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.names import column_names, possible_names, split_at_commas
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.layout.names import find_column, matches
from rankwise.reading.table import Table

Names = tuple[str, ...]

FORMS = ("labels", "ranking", "choices", "long", "labels_in", "scores")
_ALLOWED_VALUES = {
    "unlisted": ("unknown", "last"),
    "best": ("low", "high"),
    "zero": ("first", "unlisted"),
    "joined": ("tie", "label"),
}


@dataclass(frozen=True)
class RankingOptions:
    """The options of `read_rankings`, checked."""

    labels: Names | None = None
    ranking: str | None = None
    choices: Names | None = None
    long: Names | None = None
    labels_in: str | Iterable[str] | None = None
    unlisted: str | None = None
    best: str | None = None
    zero: str | None = None
    joined: str | None = None
    weight: str | None = None
    id: str | None = None
    group: str | None = None
    exclude: str | Iterable[str] = ()  # Text is split at commas, unless a column has that name.
    categorical: str | Iterable[str] = ()
    features: bool = True
    packed: bool = False  # Whether the positions may be packed, as in `LabeledPositions`.
    scores: Names | None = None
    numbers_are_scores: bool = False  # Whether those of `labels` or `long` are kept as scores.
    status: str | None = None
    beside: tuple[tuple[str, str], ...] = ()  # More columns to set aside, each after its option.

    def __post_init__(self) -> None:
        for option in ("exclude", "categorical"):
            if not isinstance(names := getattr(self, option), str):
                object.__setattr__(self, option, split_names(names) or ())
        given = [form for form in FORMS if getattr(self, form) is not None]
        if len(given) > 1:
            raise InputError(f"`{given[0]}` and `{given[1]}` both name the rankings. Give one.")
        if self.long is not None and len(self.long) != 3:
            raise InputError(
                '`long` names three columns: the row, the label and its rank, as in `long="user,'
                'item,rank"`.'
            )
        unfit = [x for x in ("weight", "id", "group", "categorical", "status") if getattr(self, x)]
        for option in (*unfit, *dict(self.beside)) if self.labels_in else ():
            raise InputError(
                f"With `labels_in`, each row is a label, so `{option}` does not apply. Drop it."
            )
        for option, (one, other) in _ALLOWED_VALUES.items():
            if (value := getattr(self, option)) not in (None, one, other):
                raise InputError(f'`{option}` must be "{one}" or "{other}", not {value!r}.')
        if self.best == "high" and self.zero == "first":
            raise InputError(
                '`zero="first"` is about positions, and `best="high"` about scores. Give one.'
            )
        if self.status is not None and not isinstance(self.status, str):
            raise InputError(
                '`status` takes the name of a column, or text such as "state=ok,done" that also '
                f"lists the successes, not {self.status!r:.60}."
            )
        if self.status and self.best is None:
            raise InputError(
                '`status` needs `best`: "low", as for run times, or "high", as for accuracies.'
            )
        if self.keeps_scores:
            self._check_scores()

    def _check_scores(self) -> None:
        if not (self.scores or self.labels or self.long):
            raise InputError(
                "Say where the scores are: name a column for each label with `scores`, or the row, "
                "label and score of a long table with `long`."
            )
        if self.best is None:
            raise InputError(
                'Say which scores are best: `best="high"`, as for yields, or `best="low"`, as for '
                "run times."
            )
        if self.unlisted == "last":
            raise InputError(
                '`unlisted="last"` gives no score to an empty cell. Drop it, or fill those cells '
                "with a bad score."
            )

    @property
    def keeps_scores(self) -> bool:
        return self.scores is not None or self.numbers_are_scores

    @property
    def label_columns(self) -> Names:
        """The names in `labels_in`."""
        return split_names(self.labels_in) or ()

    @property
    def text(self) -> list[str]:
        """The columns whose spelling must be kept."""
        names = (
            self.ranking,
            self.id,
            self.group,
            *(self.long or ())[:2],
            *possible_names(self.categorical),
        )
        return [
            name for name in (*names, *self.label_columns, ",".join(self.label_columns)) if name
        ]

    @property
    def strict(self) -> list[str]:
        """The columns in which a typo must be an error, and not become a missing number."""
        names = (self.weight, *(self.labels or ()), *(self.choices or ()), *(self.long or ())[2:])
        return [name for name in (*names, *(self.scores or ())) if name]

    def leaves_unused(self, column: str) -> bool:
        """Whether the options alone show that nothing is read from a column."""
        if any(fits(column, name) for name in possible_names(self.exclude)):
            return True
        if self.features or not (self.ranking or self.labels or self.choices or self.long):
            return False
        # A pattern may match in several ways, so only its plain start is compared.
        starts = (re.split(r"[*?\[]", name)[0].strip().casefold() for name in self.strict)
        return not column.casefold().startswith(tuple(starts))


def fits(column: str, pattern: str) -> bool:
    """Whether a pattern matches a name, in any letter case. Brackets may be plain text."""
    forms = (pattern, pattern.replace("[", "[[]"))
    return any(fnmatchcase(column.casefold(), form.strip().casefold()) for form in forms)


def split_names(given: str | Iterable[str] | None) -> Names | None:
    """Names from a list, or from text with commas."""
    if isinstance(given, str):
        return tuple(split_at_commas(given))
    return None if given is None else tuple(map(str, given))


@dataclass(frozen=True)
class ColumnRoles:
    """The columns that options name, as the table spells them."""

    weight: str | None
    id: str | None
    group: str | None
    excluded: Names
    categorical: Names

    @property
    def set_aside(self) -> set[str]:
        """The columns that are neither rankings nor features."""
        return {*filter(None, (self.weight, self.id, self.group)), *self.excluded}


def find_roles(table: Table, options: RankingOptions) -> ColumnRoles:
    """Find the named columns. A file's own weights are used unless replaced or excluded."""

    def find(option: str, name: str | None) -> str | None:
        return find_column(name, table.frame.columns, option=option) if name else None

    def find_all(option: str, names: Iterable[str]) -> Names:
        return tuple(find_column(name, table.frame.columns, option=option) for name in names)

    columns = table.frame.columns
    excluded = excluded_columns(column_names(options.exclude or (), columns), columns)
    declared = None if table.weight in excluded else table.weight
    beside = [find(option, name) for option, name in options.beside]
    return ColumnRoles(
        weight=find("weight", options.weight) or declared,
        id=find("id", options.id),
        group=find("group", options.group),
        excluded=(*excluded, *filter(None, [table.weight, *beside])),
        categorical=find_all("categorical", column_names(options.categorical or (), columns)),
    )


def excluded_columns(names: Iterable[str], columns: Sequence[str]) -> Names:
    """The columns that `exclude` names."""
    return matching_columns(names, columns, option="exclude")


def matching_columns(names: Iterable[str], columns: Sequence[str], *, option: str) -> Names:
    """Expand names and patterns such as `*_stderr`. Each must match some column."""
    found = []
    for name in names:
        fitting = [] if matches(name, columns) else [c for c in columns if fits(c, name)]
        found += fitting or [find_column(name, columns, option=option)]
    return tuple(dict.fromkeys(found))


def read_weights(column: pl.Series) -> Floats:
    """Finite numbers of 0 or more, not all 0."""
    weights = as_numbers(column).to_numpy().astype(float)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"Column {column.name!r} has no usable weight in row {bad.argmax() + 1:,}. "
            "Give a finite number, 0 or more."
        )
    if not weights.any():
        raise InputError(f"Every weight in {column.name!r} is 0. Give some row a positive weight.")
    return weights
