"""Measure a summary's rules on a new table, and tell real changes from chance."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.options import check_aligned
from rankwise.core.wording import counted, listed
from rankwise.explanation.content.audit import competing_rows
from rankwise.explanation.content.basis import Basis
from rankwise.explanation.content.parts import Content, EndContent
from rankwise.explanation.ends.cut_ends import place_ends
from rankwise.explanation.ends.outcome import Outcome
from rankwise.explanation.inputs.ranking import Ranking, ranking_kind, read_ranking
from rankwise.explanation.inputs.settings import Band, Size, check_plain
from rankwise.explanation.inputs.target import outcomes
from rankwise.reading.layout.names import find_column, matches
from rankwise.reading.new_rows import read_untyped, with_types
from rankwise.reading.readings import ColumnReading, Readings
from rankwise.rules.conditions import scale_notes
from rankwise.rules.measures import Shares

TOGETHER = "all rules together"

_ALPHA = 0.05  # The chance that a table which has not changed is said to have.
_LEAST_CHANGE = 0.05  # As a part of the earlier figure. A smaller change is not reported.
_SURE, _LIKELY = 3, 1.5  # Standard errors.
_FEWEST_FOR_A_MEAN = 10
_FEW_IN_END = 50  # With fewer rows in either table's end, even a large fall may be chance.


@dataclass(frozen=True)
class Check:
    frame: pl.DataFrame
    verdict: str
    notes: tuple[Note, ...]
    has_numeric_target: bool


@dataclass(frozen=True)
class _Figure:
    """A mean over some rows, before and now. It is None where there was no row to measure."""

    before: float | None
    n_before: float
    values: Floats | Mask  # Of the new rows.
    expected: float | None = None  # On new rows, if that is not `before`.
    drift: float = 1.0  # A factor by which chance is known to have moved it.

    @property
    def now(self) -> float | None:
        return float(self.values.mean()) if len(self.values) else None

    def change(self, z: float) -> str | None:
        """Whether it rose or fell by more than `z` standard errors, and by enough to matter.

        Anything from the expected figure to the earlier one is no change, with or without `drift`.
        """
        now, n_now = self.now, len(self.values)
        if self.before is None or now is None or not self.n_before:
            return None
        usual = [one for one in (self.before, self.expected) if one is not None]
        usual += [one * self.drift for one in usual]
        nearest = min(max(now, min(usual)), max(usual))
        spread = 1 / self.n_before + 1 / n_now
        if self.values.dtype == bool:
            pooled = (nearest * self.n_before + now * n_now) / (self.n_before + n_now)
            chance = z * math.sqrt(pooled * (1 - pooled) * spread) + spread / 2
        elif n_now < _FEWEST_FOR_A_MEAN:
            return None
        else:
            chance = z * math.sqrt(self.values.var() * spread)
        if abs(now - nearest) <= max(chance, _LEAST_CHANGE * abs(nearest)):
            return None
        return "rose" if now > nearest else "fell"


@dataclass(frozen=True)
class _NewRows:
    """The rows of the new table that count, and what is known of them."""

    counted: Mask
    in_end: dict[str, Mask]  # By the name of each end that could be cut.
    outcomes: Floats | None


def check_rules(
    content: Content, readings: Readings, data: Any, score: Any = None, rank: Any = None
) -> Check:
    """Compare each summary rule's figures with those on `data`, and last those of all together."""
    if not content.summary:
        raise InputError("The explanation has no significant rule, so there is nothing to check.")
    check_aligned(data, score=score, rank=rank)
    basis, given = content.basis, rank if score is None else score
    known = {one.name: one.reading for one in basis.columns} | dict(readings)
    untyped = read_untyped(data, known)
    if untyped.frame.is_empty():
        raise InputError("The new table has no rows, so there is nothing to check.")
    if given is not None:
        kind, names = ranking_kind(score, rank), untyped.frame.columns
        column = find_column(str(given), names, option=kind) if np.isscalar(given) else None
        basis = replace(basis, high_is_top=kind == "score", ranked_by=column)
    table = with_types(untyped, _lenient_readings(basis, content.outcome) | known)
    frame = table.frame
    marks = [[rule.select(frame) for rule in end.summary] for end in (content.top, content.bottom)]
    conditions = [one for rule in content.summary for one in rule.conditions]
    notes = [*table.notes, *scale_notes(conditions, frame)]
    rows = _place_rows(content, basis, frame, given, notes)

    lines = []
    for end, masks in zip((content.top, content.bottom), marks, strict=True):
        for rule, mask in zip(end.summary, masks, strict=True):
            shares = Shares(rule.coverage(rule.end), rule.share_all or 0, rule.precision or 0)
            figures = _figures(content, end, shares, rule.outcome_rate, mask, rows)
            lines.append((end.name, str(rule), figures))
    end, masks = (content.top, marks[0]) if marks[0] else (content.bottom, marks[1])
    assert end.together is not None
    together = _figures(content, end, end.together, basis.outcome_rate, np.any(masks, axis=0), rows)
    lines.append((end.name, TOGETHER, together))
    compared = _compared(lines)
    is_numeric = content.outcome is not None and content.outcome.positive is None
    verdict = _verdict(compared, end, together)
    return Check(compared, verdict, tuple(dict.fromkeys(notes)), is_numeric)


def _lenient_readings(basis: Basis, outcome: Outcome | None) -> dict[str, ColumnReading]:
    """For a score or a target whose reading is not known."""
    number, text = ColumnReading(takes_any_number=True), ColumnReading("text", has_markers=True)
    readings = {basis.ranked_by: number} if basis.ranked_by else {}
    return readings | ({outcome.target: text if outcome.positive else number} if outcome else {})


def _place_rows(
    content: Content, basis: Basis, frame: pl.DataFrame, given: Any, notes: list[Note]
) -> _NewRows:
    """Cut the ends and read the outcomes, as far as the table has the columns for that."""
    values, column = _outcomes(content, frame, notes), _optional(basis.ranked_by, frame)
    top, bottom = basis.sizes
    if top is None or (given is None and column is None):
        text = (
            "Precision and coverage are not checked, as the saved file does not say how its top "
            "was cut. To check them, explain the first table again."
            if top is None
            else f"The first table was ranked by {content.ranked_by}. To check precision and "
            "coverage, give the new ranking as `score` or `rank`."
        )
        notes.append(Note(text, "check-without-ranking"))
        return _NewRows(np.ones(frame.height, bool), {}, values)
    name = basis.ranked_by if column is None else column.name
    ranking = read_ranking(frame, "score" if basis.high_is_top else "rank", name, given)
    groups, rows = _groups(basis, frame), np.arange(frame.height)
    second = Band() if bottom is None else _size(bottom, ranking, groups)
    ends = place_ends(ranking, groups, _size(top, ranking, groups), second)
    notes += ends.notes
    in_end = {"top": np.isin(rows, ends.top)}
    if bottom or content.bottom.label == str(Band()):  # A band of positions has no counterpart.
        in_end["bottom"] = np.isin(rows, ends.bottom)
    return _NewRows(competing_rows(ranking, groups, ends.top), in_end, values)


def _optional(name: str | None, frame: pl.DataFrame) -> pl.Series | None:
    """None if the table lacks this column, or has nothing in it."""
    found = matches(name, frame.columns) if name else []
    return frame[found[0]] if len(found) == 1 and frame[found[0]].count() else None


def _groups(basis: Basis, frame: pl.DataFrame) -> pl.Series | None:
    if basis.group is None:
        return None
    if len(found := matches(basis.group, frame.columns)) != 1:
        raise InputError(
            f"The top is cut inside each {basis.group!r}, but the columns are "
            f"{listed(frame.columns, most=20)}. Add that column."
        )
    return check_plain(frame[found[0]], "group")


def _size(size: float, ranking: Ranking, groups: pl.Series | None) -> Size:
    """With no groups, the nearest number of rows, so that a short table has ends too."""
    if groups is None:
        return max(1, round(size * ranking.values.count()))
    return size if size < 1 else int(size)


def _outcomes(content: Content, frame: pl.DataFrame, notes: list[Note]) -> Floats | None:
    outcome = content.outcome
    if outcome is None or (column := _optional(outcome.target, frame)) is None:
        return None
    values = outcomes(column, outcome.positive)
    if outcome.positive is not None and not (values == 1).any():
        text = (
            f"No row has {outcome.target} = {outcome.positive}, so outcomes are not compared. "
            "Check whether that value was renamed."
        )
        notes.append(Note(text, "positive-absent", severity="warning", columns=[outcome.target]))
        return None
    if outcome.positive is not None:
        others = column.filter(values == 0).cast(pl.String).str.strip_chars().str.to_lowercase()
        if others.n_unique() > 1:
            text = (
                f"Besides {outcome.positive}, {outcome.target!r} holds "
                f"{listed(others.unique().sort().to_list())}, which all count as negative. "
                "If one means that the outcome is not known yet, leave those cells empty."
            )
            notes.append(
                Note(text, "several-negatives", severity="warning", columns=[outcome.target])
            )
    return values


def _figures(
    content: Content,
    end: EndContent,
    before: Shares,
    outcome_rate: float | None,
    meets: Mask,
    rows: _NewRows,
) -> dict[str, _Figure]:
    meets, n_meeting = meets & rows.counted, before.share_all * content.n_rows
    share = _Figure(before.share_all, content.n_rows, meets[rows.counted])
    figures = {"share": share}
    if rows.in_end:
        in_end, whole = rows.in_end.get(end.name), end.together
        assert whole is not None
        # An end has a fixed size. If more rows happen to meet a rule that nearly fills it, that
        # alone lowers its precision or raises its coverage. A looser rule has room to spare.
        drift = 1.0 if share.change(_SURE) or not share.now else share.now / before.share_all
        drift **= max(0, before.precision + before.coverage - 1)
        figures["precision"] = _Figure(
            before.precision,
            n_meeting,
            meets[:0] if in_end is None else in_end[meets],
            _expected(before.precision, whole.precision, whole.expected_precision),
            1 / drift,
        )
        figures["coverage"] = _Figure(
            before.coverage,
            end.size,
            meets[:0] if in_end is None else meets[in_end],
            _expected(before.coverage, whole.coverage, whole.expected_coverage),
            drift,
        )
    if rows.outcomes is not None and content.outcome is not None:
        known = rows.outcomes[meets & ~np.isnan(rows.outcomes)]
        figures["outcome_rate"] = _Figure(
            None if outcome_rate is None or math.isnan(outcome_rate) else outcome_rate,
            n_meeting * content.basis.share_with_outcome,
            known if content.outcome.positive is None else known == 1,
        )
    return figures


def _expected(own: float, together: float, expected: float | None) -> float | None:
    """A single rule is taken to lose the same part of a figure as its end's rules do together."""
    return None if expected is None else min(1.0, expected * (own / together))


def _compared(lines: list[tuple[str, str, dict[str, _Figure]]]) -> pl.DataFrame:
    """Half of the chance of a false alarm goes to the last line, and half to all the others."""
    records = []
    for number, (name, rule, figures) in enumerate(lines, 1):
        n_tests = len(figures) * (1 if number == len(lines) else len(lines) - 1)
        z = -NormalDist().inv_cdf(_ALPHA / 4 / n_tests)
        record: dict[str, Any] = {"end": name, "rule": rule}
        for key, one in figures.items():
            record[f"{key}_before"] = one.before
            if key in ("precision", "coverage"):
                record[f"{key}_expected"] = one.expected
            record[f"{key}_now"] = one.now
        changes = {key: way for key, one in figures.items() if (way := one.change(z))}
        said = ", ".join(f"{key.replace('_', ' ')} {way}" for key, way in changes.items())
        records.append(record | {"change": said or None})
    texts = dict.fromkeys(("end", "rule", "change"), pl.String)
    return pl.DataFrame(records, {key: texts.get(key, pl.Float64) for key in records[0]})


def _verdict(frame: pl.DataFrame, end: EndContent, together: dict[str, _Figure]) -> str:
    change, n_changed = frame["change"][-1] or "", frame["change"][:-1].count()
    coverage = together.get("coverage")
    if coverage is None or coverage.now is None:
        said = f"are not checked against a ranking here. Otherwise: {change or 'no clear change'}."
    elif "precision fell" in change or "coverage fell" in change:
        said = f"hold less well than they did: {change}."
        said += " Some drop is usual on new rows." * (coverage.expected is None)
    elif "fell" in (coverage.change(_LIKELY), together["precision"].change(_LIKELY)):
        said = "may hold less well than they did, but the fall could be chance."
    elif (fewest := min(end.size, len(coverage.values))) < _FEW_IN_END:
        said = (
            f"show no clear fall, but with {counted(fewest, 'row')} there, only a large one would "
            f"show.{f' Their {change}.' * bool(change)}"
        )
    else:
        said = f"still hold, but {change}." if change else "still hold, with no clear change."
    others = f" Single rules that changed: {n_changed} of {frame.height - 1}." * bool(n_changed)
    return f"The rules for {end.label} {said}{others}"
