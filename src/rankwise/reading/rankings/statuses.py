"""Columns that say how each run ended. A failed run comes last, whatever number it has.

A column is read as a whole: as words of the two lists below, as true and false if its name says
which is which, or as `status="column=ok,done"` spells out. Anything else is asked about.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.rankings.scores import finite_costs, sign_of
from rankwise.reading.cells.text import is_text
from rankwise.reading.layout.names import matches
from rankwise.reading.rankings.column_names import words_in
from rankwise.reading.rankings.labels import as_labels
from rankwise.reading.rankings.options import RankingOptions, matching_columns

# Each is matched with the lower-case letters and digits of a cell, or of a name's last words.
_SUCCESS = re.compile(
    r"ok(ay)?|success(ful)?|succeeded|solved|done|completed?|finished|pass(ed)?|optimal|converged"
    r"|(un)?sat(isfiable)?"
)
_FAILURE = re.compile(
    r"timed?out|(time|mem|memory)limit(exceeded)?|tle|mle|memout|oo[mt]|outof(memory|time)|segfault"
    r"|crash(ed)?|(runtime)?error|fail(ed|ure)?|killed|aborted|unsolved|diverged|dnf|dsq"
)
_NO_ANSWER = re.compile(r"other|unknown|notapplicable")  # Failures too, but no sign of a status.
_STATUS = re.compile(r"(run|exit)?status")
_EXIT_CODE = re.compile(r"(exit|return|error)code|exitstatus")
_TRUE, _FALSE = {"true", "yes", "1"}, {"false", "no", "0"}


def failures_in_lines(
    others: pl.DataFrame, keys: Sequence[pl.Series], options: RankingOptions, notes: list[Note]
) -> dict[str, Mask]:
    """For each status column among the `others` of a long table, which lines failed.

    `keys` are the rows and the labels. A status that is fixed by either, such as a marital status,
    describes no run, unless its words say so.
    """
    if options.status:
        return _named(others, options.status, notes)

    def describes_runs(column: pl.Series) -> bool:
        pairs = (pl.DataFrame({"key": key, "status": column}) for key in keys)
        return all(pair.n_unique() > pair["key"].n_unique() for pair in pairs)

    found = [c for c in others if _is_status(c) or (_is_named(c, _STATUS) and describes_runs(c))]
    return {column.name: _failed(column, None, notes) for column in found}


def failures_in_columns(
    others: pl.DataFrame, labels: Sequence[str], options: RankingOptions, notes: list[Note]
) -> dict[str, tuple[int, Mask]]:
    """For each status column, its label's index and which rows failed.

    `quick_status` belongs to `quick`, or to `quick_time` beside `slow_time`.
    """
    words = [frozenset(words_in(label)) for label in labels]
    shared = frozenset.intersection(*words)
    indices = {own - shared: j for j, own in enumerate(words)}

    def label_of(name: str) -> int | None:
        own = words_in(name)
        rests = (own[:-1], own[1:], own[:-2], own[2:])
        found = (indices.get(frozenset(rest) - shared) for rest in rests if rest)
        return next((j for j in found if j is not None), None)

    if options.status:
        failures = _named(others, options.status, notes)
    else:
        found = [c for c in others if _is_status(c) or _is_named(c, _STATUS)]
        failures = {c.name: _failed(c, None, notes) for c in found if label_of(c.name) is not None}
    paired = {}
    for name, failed in failures.items():
        if (index := label_of(name)) is None:
            raise InputError(
                f"`status` names {name!r}, which belongs to none of the labels. Give each label "
                f"a column such as {labels[0] + '_status'!r}, and name them all with a pattern."
            )
        paired[name] = index, failed
    return paired


def unused_status_notes(others: pl.DataFrame) -> list[Note]:
    """Warn of each of these columns that shows failures, as they have no effect."""
    return [
        Note(
            f"Column {column.name!r} seems to show failed runs, but is not used, so their numbers "
            "count as they stand. To put them last, name it in `status` and give `best`.",
            "status-unused",
            severity="warning",
            columns=[column.name],
        )
        for column in others
        if _is_status(column) and _successes(column) != set(_values(column))
    ]


def with_penalty(scores: Floats, failed: Mask, best: str | None, notes: list[Note]) -> Floats:
    """Give every failed run one score, far worse than any success and no better than its own."""
    if not failed.any():
        return scores
    sign = sign_of(best)
    costs = sign * scores
    bounded = finite_costs(np.where(failed, np.inf, costs), "low")[0]
    penalty = sign * max(bounded[failed].max(), costs[np.isfinite(costs)].max(initial=-np.inf))
    text = (
        f"Failed runs tie for last ({counted(int(failed.sum()), 'run')}). In a mean or a regret, "
        f"each counts as {penalty:g}."
    )
    notes.append(Note(text, "failed-runs-last"))
    return np.where(failed, penalty, scores)


def split_failures(column: pl.Series, failed: Mask | bool = False) -> tuple[pl.Series, Mask]:
    """A column of scores without the text of failed runs, and which runs those are.

    They are the ones known to have `failed`, and those with a word such as OOM for a score.
    """
    rows = np.zeros(len(column), bool) | failed
    if not is_text(column.dtype):
        return column, rows
    cells = column.cast(pl.String)
    keys = cells.str.to_lowercase().str.replace_all(r"[\W_]+", "")
    rows |= keys.str.contains(f"^({_FAILURE.pattern}|to|mo)$").fill_null(False).to_numpy()
    return cells.set(pl.Series(rows), None), rows


def _named(others: pl.DataFrame, status: str, notes: list[Note]) -> dict[str, Mask]:
    """The failures in the columns that `status` names, as in "state" or "state=ok,done"."""
    name, equals, values = (
        (status, "", "") if matches(status, others.columns) else status.partition("=")
    )
    successes = [value.strip() for value in values.split(",") if value.strip()] if equals else None
    names = matching_columns([name], others.columns, option="status")
    present = {value.casefold() for name in names for value in _values(others[name])}
    if successes and present.isdisjoint(map(str.casefold, successes)):
        raise InputError(
            f"`status` takes {listed(successes)} for a success, but {listed(names)} holds only "
            f"{listed(sorted(present))}. Name one of those."
        )
    return {name: _failed(others[name], successes, notes) for name in names}


def _failed(column: pl.Series, given: list[str] | None, notes: list[Note]) -> Mask:
    """Which cells hold a failure. An empty cell reports none."""
    values, name = _values(column), column.name
    if given is None:
        successes = _successes(column)
    else:
        successes = {x for x in values if x.casefold() in map(str.casefold, given)}
    if successes is None:
        example = ",".join(x for x in values if _SUCCESS.fullmatch(_key(x))) or "ok,done"
        raise InputError(
            f"Column {name!r} seems to say how each run ended, but it is not clear which of "
            f"{listed(values, most=12)} are failures. List the successes, as in "
            f'`status="{name}={example}"`. If it is no status, name it in `exclude`.'
        )
    cells = as_labels(column)
    failed = ~cells.is_in(list(successes)).fill_null(True)
    if failed.any():
        counts = cells.drop_nulls().alias("value").value_counts().sort("value").head(12).rows()
        reading = ", ".join(
            f"{value!r:.40} = {'success' if value in successes else 'failure'} ({n:,})"
            for value, n in counts
        )
        text = f"Column {name!r} says how each run ended: {reading}."
        notes.append(Note(text, "status-read", columns=[name]))
    return failed.to_numpy()


def _successes(column: pl.Series) -> set[str] | None:
    """The values that mean a success, or None if the column fits no known code."""
    keys = {value: _key(value) for value in _values(column)}
    if _is_named(column, _EXIT_CODE) and all(map(str.isdecimal, keys.values())):
        return {"0"} & keys.keys()
    if _are_flags(list(keys)):
        for words, good in ((_SUCCESS, _TRUE), (_FAILURE, _FALSE)):
            if _is_named(column, words) and "not" not in words_in(column.name):
                return {value for value, key in keys.items() if key in good}
    successes = {value for value, key in keys.items() if _SUCCESS.fullmatch(key)}
    rest = (key for value, key in keys.items() if value not in successes)
    return (
        successes if all(_FAILURE.fullmatch(x) or _NO_ANSWER.fullmatch(x) for x in rest) else None
    )


def _is_status(column: pl.Series) -> bool:
    """Whether the name and the values, or the values alone, show how runs ended."""
    is_words = is_text(column.dtype)
    if not (is_words or column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return False
    if _is_named(column, _EXIT_CODE):
        return True
    # A column `error` may also hold a message for each failure, and nothing for a success.
    is_outcome = _is_named(column, _SUCCESS) or _is_named(column, _FAILURE)
    if is_outcome and (_are_flags(_values(column)) or (is_words and column.has_nulls())):
        return True
    if not is_words:
        return False
    if _is_named(column, _STATUS):
        return any(_is_known(_key(value)) for value in _values(column))
    if not any(_is_known(_key(value)) for value in _values(column.drop_nulls().head(100))):
        return False
    keys = [_key(value) for value in _values(column)]
    has_success = any(map(_SUCCESS.fullmatch, keys))
    return any(map(_FAILURE.fullmatch, keys)) and (has_success or all(map(_is_known, keys)))


def _is_known(key: str) -> bool:
    return bool(_SUCCESS.fullmatch(key) or _FAILURE.fullmatch(key))


def _are_flags(values: list[str]) -> bool:
    return {value.casefold() for value in values} <= _TRUE | _FALSE


def _is_named(column: pl.Series, pattern: re.Pattern[str]) -> bool:
    """Whether the name ends with one or two such words, or starts with `status`."""
    words = words_in(column.name)
    ends = ["".join(words[-1:]), "".join(words[-2:]), *(words[:1] if pattern is _STATUS else ())]
    return any(map(pattern.fullmatch, ends))


def _values(column: pl.Series) -> list[str]:
    return sorted(as_labels(column.unique()).drop_nulls().unique())


def _key(value: str) -> str:
    return re.sub(r"[\W_]+", "", value.casefold())
