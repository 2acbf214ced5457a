"""The columns beside the votes: weights, groups, neutral rows, and numbers to adjust for.

Pairs and rankings share them. Only a long table has several lines for one row.
"""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.names import column_names, possible_names, split_at_commas
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.rankings.weights import classify_weights
from rankwise.reading.cells.numbers import as_numbers
from rankwise.reading.cells.text import is_text
from rankwise.reading.layout.names import find_column, matches
from rankwise.reading.rankings.long import Lines, as_flags
from rankwise.reading.rankings.options import Names, read_weights
from rankwise.reading.votes.outcomes import SKIP, TIE, Coded, check_sides, words_of


def _spellings(words: str, endings: str) -> list[str]:
    tails = [gap + ending for ending in endings.split() for gap in ("_", "", " ", "-", ".")]
    return [word + tail for word in words.split() for tail in (*tails, "")]


# For each kind of group, the usual names. The first that can serve is taken.
_GROUPS = (
    _spellings("prompt question query instruction", "id name text"),
    _spellings(
        "voter worker annotator rater labeler labeller judge evaluator assessor reviewer "
        "respondent participant panelist panellist person user",
        "id name",
    ),
)
_NEUTRAL = [*_spellings("neutral", "site venue ground field court"), "is_neutral", "isneutral"]
_LARGEST = 1e100  # Of a number to adjust for, so that sums of its squares are finite.


def adjustments(given: Any) -> dict[str, Names]:
    """The option `adjust`, as the one or two columns of each effect."""
    if given is None:
        return {}
    effects = given
    if isinstance(given, str):  # Such as "length=left_length,right_length", or "time,cost".
        name, equals, columns = given.partition("=")
        is_named = equals and not given.startswith('"')
        effects = {name.strip(): split_at_commas(columns)} if is_named else split_at_commas(given)
    if isinstance(effects, list | tuple) and all(isinstance(name, str) for name in effects):
        effects = {name: name for name in effects}
    items: Any = effects.items() if isinstance(effects, Mapping) else [(None, None)]
    found = [(name, [value] if isinstance(value, str) else value) for name, value in items]
    if not all(_are_names([name]) and _are_names(columns) for name, columns in found):
        raise InputError(
            "`adjust` takes columns, or an effect's name with its left and right column, as in "
            f'`adjust="length=left_length,right_length"`. It cannot be {given!r:.80}.'
        )
    if any(name.strip().casefold() == "side" for name, _ in found):
        raise InputError(
            "The name 'side' is kept for the effect of the left side. Give the one in `adjust` "
            "another name."
        )
    return {name: tuple(columns) for name, columns in found}


def _are_names(given: Any) -> bool:
    is_short = isinstance(given, list | tuple) and len(given) in (1, 2)
    return is_short and all(isinstance(name, str) and name.strip() for name in given)


@dataclass(frozen=True)
class Beside:
    """The options. Each but `adjust` names columns, or holds a value for each row."""

    weight: Any = None
    weight_kind: str | None = None
    group: Any = None  # None looks for the usual names, as it does for `neutral`. False is none.
    neutral: Any = None
    adjust: Mapping[str, Names] = field(default_factory=dict)

    @property
    def groups(self) -> list[Any]:
        """A name or the values, for each kind of group that was given."""
        if self.group is None or self.group is False:
            return []
        is_short = isinstance(self.group, list | tuple) and len(self.group) <= 2
        is_several = is_short and all(isinstance(one, Sized) for one in self.group)
        return list(self.group) if is_several else [self.group]

    @property
    def text(self) -> list[str]:
        """The columns that are named and whose spelling must be kept."""
        names = [one for one in (*self.groups, self.neutral) if isinstance(one, str)]
        return [name for one in names for name in possible_names(one)]

    @property
    def numbers(self) -> list[str]:
        """The columns in which a typo must be an error."""
        names = [name for columns in self.adjust.values() for name in columns]
        return [*names, self.weight] if isinstance(self.weight, str) else names

    @property
    def usual(self) -> list[str]:
        """The names that are looked for, since their option was not given."""
        groups = [name for kind in _GROUPS for name in kind] if self.group is None else []
        return groups + (_NEUTRAL if self.neutral is None else [])

    def named(self, columns: Sequence[str]) -> list[tuple[str, str]]:
        """Each option that names a column, with that name."""
        given = [("weight", self.weight), ("neutral", self.neutral)]
        given += [("group", one) for one in self._groups_among(columns)]
        given += [("adjust", name) for names in self.adjust.values() for name in names]
        return [(option, name) for option, name in given if isinstance(name, str)]

    def _groups_among(self, columns: Sequence[str]) -> list[Any]:
        groups = column_names(self.group, columns) if isinstance(self.group, str) else self.groups
        if len(groups) > 2:
            raise InputError(f"`group` takes one or two columns, not {listed(groups)}.")
        return groups

    def read_weights(self, lines: Lines, kept: Mask, notes: list[Note]) -> tuple[Floats, bool]:
        """The weight of each `kept` row, and whether they are survey weights."""
        given = self.weight
        if isinstance(given, str):  # A row that is left out needs none.
            numbers = as_numbers(_column(lines, given, "weight")).set(pl.Series(~kept), 0)
            given = pl.Series(numbers.name, read_weights(numbers))
        return classify_weights(given, self.weight_kind, kept, notes, "weight")

    def read_groups(self, lines: Lines, kept: Mask, notes: list[Note]) -> tuple[Integers, ...]:
        """For each kind of group, that of each `kept` row, numbered from 0."""
        if self.group is None:
            return _usual_groups(lines, kept, notes)
        found = {}
        for given in self._groups_among(lines.frame.columns):
            column = _values(lines, given, "group", len(kept))
            groups = _numbered(column)
            _check_filled(column, (groups < 0) & kept, "Give every row a `group`.")
            found[column.name if isinstance(given, str) else id(given)] = _without_gaps(
                groups[kept]
            )
        return tuple(found.values())

    def read_sided(self, lines: Lines, outcomes: Integers, notes: list[Note]) -> Mask:
        """Which of the votes with an outcome are not neutral."""
        kept = outcomes != SKIP
        neutral = None
        if self.neutral is None:
            neutral = _usual_neutral(lines, outcomes, notes)
        elif self.neutral is not False:
            neutral = _neutral(_values(lines, self.neutral, "neutral", len(kept)), kept)
        return np.ones(np.count_nonzero(kept), bool) if neutral is None else ~neutral[kept]

    def read_differences(self, lines: Lines, sides: Sequence[str], kept: Mask) -> Floats:
        """For each `kept` vote and each effect, the left number less the right one."""
        _check_not_halves([names[0] for names in self.adjust.values() if len(names) == 1], sides)
        differences = np.empty((len(self.adjust), len(kept)))
        for row, names in zip(differences, self.adjust.values(), strict=True):
            columns = [_column(lines, name, "adjust") for name in names]
            left, *right = (_finite(column, kept) for column in columns)
            if right:
                check_sides([one.name for one in columns], sides, "Name it first in `adjust`.")
            np.subtract(left, right[0] if right else 0, out=row)
        return (differences if kept.all() else differences[:, kept]).T

    def read_covariates(self, lines: Lines) -> Floats | None:
        """The numbers of a long table's lines, in the places of its positions."""
        if not self.adjust:
            return None
        if lines.long is None:
            raise InputError(
                "`adjust` needs a number for each label of each row. Give votes in `pairs`, or a "
                "table with a line for each label of each row in `long`."
            )
        if pairs := [name for name, columns in self.adjust.items() if len(columns) > 1]:
            raise InputError(
                f"Each line of a long table has one label, so give `adjust` one column for "
                f"{pairs[0]!r}."
            )
        columns = [_column(lines, name, "adjust") for (name,) in self.adjust.values()]
        return lines.long.by_cell({one.name: _finite(one, lines.long.filled) for one in columns})


def _column(lines: Lines, name: str, option: str) -> pl.Series:
    return lines.frame[find_column(name, lines.frame.columns, option=option)]


def _values(lines: Lines, given: Any, option: str, n_rows: int) -> pl.Series:
    """A value for each row, from a column's name or as they were given."""
    if isinstance(given, str):
        column = _column(lines, given, option)
        return (
            lines.long.by_row(column, f"A `{option}` holds whole rows.") if lines.long else column
        )
    if not isinstance(given, pl.Series):
        values = np.asarray(given, object if isinstance(given, list | tuple) else None)
        if values.ndim != 1:
            raise InputError(f"`{option}` takes the name of a column, or a value for each row.")
        if values.dtype == object:  # pandas marks a gap with NaN or NA, among any other values.
            values = [None if str(cell) in ("nan", "<NA>") else cell for cell in values]  # type: ignore[assignment]
        given = pl.Series(option, values, strict=False, nan_to_null=True)
    if len(given) != n_rows:
        sizes = f"{counted(len(given), 'value')}, for {counted(n_rows, 'row')}"
        most = "one or two columns" if option == "group" else "one column"
        raise InputError(f"`{option}` has {sizes}. Name {most}, or give a value for each row.")
    return pl.Series(given.name or option, given)


def _check_filled(column: pl.Series, is_empty: Mask, advice: str) -> None:
    if is_empty.any():
        raise InputError(f"{column.name!r} is empty in row {is_empty.argmax() + 1:,}. {advice}")


def _usual(lines: Lines, names: Iterable[str]) -> list[pl.Series]:
    """The free columns that have one of the `names`, in the order of those."""
    free = [name for name in lines.frame.columns if name not in lines.taken]
    columns = [lines.frame[found] for name in names if free for found in matches(name, free)]
    unfit = pl.Object, pl.Binary, pl.Duration
    return [one for one in columns if one.dtype not in unfit]


def _usual_groups(lines: Lines, kept: Mask, notes: list[Note]) -> tuple[Integers, ...]:
    found: dict[str, Integers] = {}
    for kind in _GROUPS:
        for column in _usual(lines, kind):
            groups = _numbered(column)
            if lines.long:
                of_lines, groups = groups, np.full(len(kept), -1)
                np.maximum.at(groups, lines.long.rows, of_lines)
                if ((of_lines >= 0) & (of_lines != groups[lines.long.rows])).any():
                    continue
            sizes = np.bincount(groups[kept & (groups >= 0)])
            if np.count_nonzero(sizes) > 1 and sizes.max() > 1:
                found[column.name] = groups[kept]
                break
    if found:
        text = (
            f"Votes with the same {' or the same '.join(map(repr, found))} are not taken as "
            "independent, and the intervals allow for that."
        )
        if any(groups.min() < 0 for groups in found.values()):
            text += " A row with an empty cell there is a group of its own."
        text += " To take them as independent, give `group=False`."
        notes.append(Note(text, "groups-by-name", columns=list(found)))
    return tuple(map(_without_gaps, found.values()))


def _numbered(column: pl.Series) -> Integers:
    """Each cell's place among the sorted distinct ones, or -1 if it is empty."""
    rows: Integers | slice = slice(None)
    if column.dtype.is_nested():  # Such as a prompt that is a list of messages.
        column = column.hash().set(column.is_null(), None)
    if not column.dtype.is_integer():
        coded = Coded.of(column)
        column, rows = pl.Series(coded.cells, dtype=pl.String).replace("", None), coded.codes
    return column.rank("dense").fill_null(0).to_numpy().astype(np.int64)[rows] - 1


def _without_gaps(groups: Integers) -> Integers:
    """Number the groups that occur from 0. Each -1 becomes a group of its own."""
    is_alone = groups < 0
    groups = np.where(is_alone, groups.max() + is_alone.cumsum(), groups)
    return np.asarray((np.cumsum(np.bincount(groups) > 0) - 1)[groups])


def _neutral(column: pl.Series, kept: Mask) -> Mask:
    """A column that only marks the neutral rows may be empty in the others."""
    flags = as_flags(column)
    if flags is None:
        raise InputError(
            f"`neutral` takes 1 and 0, true and false, or yes and no, but {column.name!r} holds "
            f"{listed(column.drop_nulls().unique(maintain_order=True).head(20).to_list())}."
        )
    if (flags == 0).any():
        _check_filled(column, np.isnan(flags) & kept, "Say of every row whether it is `neutral`.")
    return np.asarray(flags == 1)


def _usual_neutral(lines: Lines, outcomes: Integers, notes: list[Note]) -> Mask | None:
    kept = outcomes != SKIP
    for column in _usual(lines, _NEUTRAL):
        try:
            neutral = _neutral(column, kept) & kept
        except InputError as error:
            text = f"Column {column.name!r} is not used, so a side may be favoured in every row."
            notes.append(
                Note(f"{text} {error}", "neutral-unused", severity="warning", columns=[column.name])
            )
            continue
        if neutral.any() and (neutral != (outcomes == TIE)).any():  # Or else it marks the ties.
            text = (
                f"No side is favoured where {column.name!r} says so "
                f"({counted(int(neutral.sum()), 'row')}). To ignore it, give `neutral=False`."
            )
            notes.append(Note(text, "neutral-by-name", columns=[column.name]))
            return np.asarray(neutral)
    return None


def _finite(column: pl.Series, needed: Mask) -> Floats:
    """The numbers to adjust for. Yes and no are 1 and 0. Rows that are not `needed` get 0."""
    numbers = as_flags(column) if is_text(column.dtype) else None
    if numbers is None:
        advice = "To adjust for a category, give `adjust` a column of 1 and 0 for it."
        numbers = as_numbers(column, advice).cast(pl.Float64).to_numpy()
    if (is_finite := abs(numbers) < _LARGEST).all():
        return numbers
    advice = "`adjust` needs a number there. Fill it in, or remove the row."
    _check_filled(column, np.isnan(numbers) & needed, advice)
    if (bad := ~is_finite & needed).any():
        row = bad.argmax()
        if np.isfinite(numbers[row]):
            raise InputError(
                f"{column.name!r} is too large for `adjust` in row {row + 1:,}: {numbers[row]:g}. "
                "Correct it, or give the column in larger units."
            )
        raise InputError(f"{column.name!r} is infinite in row {row + 1:,}. {advice}")
    return np.where(is_finite, numbers, 0)


def _check_not_halves(names: Sequence[str], sides: Sequence[str]) -> None:
    """Refuse 'left_length' and 'right_length' as two differences."""
    left, right = map(words_of, sides)
    marks = [
        (left - right, right - left),
        *(({a}, {b}) for a, b in (("left", "right"), "ab", "12")),
    ]
    for one in names:
        for other in names:
            own, others = words_of(one), words_of(other)
            if one != other and (own - others, others - own) in marks:
                raise InputError(
                    f"{one!r} and {other!r} seem to be one number for each side. Give them one "
                    f'name, as in `adjust="name={one},{other}"`.'
                )
