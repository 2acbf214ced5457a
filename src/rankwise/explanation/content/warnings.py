"""The notes of all the stages, with warnings of the usual mistakes."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.explanation.binning.attributes import Attribute
from rankwise.explanation.ends.outcome import outcome_warnings
from rankwise.explanation.inputs import settings as limits
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.summary.summarize import Summary

_COPY_CORRELATION = 0.95
_LEAST_GAP = 0.8  # A column whose coverages of the two ends differ by less cannot copy the score.


def gather_notes(summary: Summary) -> tuple[Note, ...]:
    """In the order of the stages that they concern."""
    findings = summary.findings
    table, outcome = findings.cut.table, findings.cut.outcome
    return (
        *table.notes,
        *table.ranking.notes,
        *upside_down(table.ranking, table.notes),
        *findings.cut.ends.notes,
        *findings.binned.notes,
        *findings.notes,
        *(outcome_warnings(outcome) if outcome else ()),
        *_estimated_shares(summary),
        *_copies_of_the_score(summary),
        *_chance(summary),
    )


def upside_down(ranking: Ranking, notes: Iterable[Note]) -> list[Note]:
    """Warn if the reader's `notes` show that the score is a column of published ranks."""
    name = ranking.column
    read_as_ranks = (note.columns for note in notes if note.code == "read-as-ranks")
    if name is None or ranking.kind != "score" or not any(name in some for some in read_as_ranks):
        return []
    text = (
        f"The ranking may be upside down: {name!r} holds ranks, but as the `score` its highest "
        "number is the top. To put rank 1 at the top, give it as `rank`."
    )
    return [Note(text, "ranking-upside-down", severity="warning", columns=[name])]


def _estimated_shares(summary: Summary) -> list[Note]:
    if summary.sampled.sample.weights.max() <= 1:
        return []
    text = (
        f"Shares of all rows are estimated, from the ends and {limits.MAX_MIDDLE:,} rows of the "
        "middle."
    )
    return [Note(text, "shares-estimated")]


def _copies_of_the_score(summary: Summary) -> list[Note]:
    columns = summary.chosen_on
    ranks = summary.findings.cut.table.ranking.values.gather(columns.rows).rank()
    correlations = {
        attribute.name: _correlation(attribute, columns.get(attribute.name), ranks)
        for attribute in filter(_separates_the_ends, summary.findings.binned.attributes)
    }
    copies = {name: r for name, r in correlations.items() if r >= _COPY_CORRELATION}
    if not copies:
        return []
    names, least = list(copies), f"{min(copies.values()):.2f}"
    if len(names) == 1:
        text = (
            f"{names[0]!r} is almost a copy of the score (correlation {least}). If it was derived "
            f"from the score, its rules explain nothing. Leave it out with `exclude`."
        )
    else:
        text = (
            f"{listed(names)} are each almost a copy of the score (correlation {least} or more). "
            "If they were derived from the score, their rules explain nothing. Leave them out with "
            "`exclude`."
        )
    return [Note(text, "score-copied", severity="warning", columns=names)]


def _correlation(attribute: Attribute, column: pl.Series, ranks: pl.Series) -> float:
    """The size of a column's rank correlation with the score. A category has its mean rank."""
    pair = pl.DataFrame({"rank": ranks, "column": column})
    pair = pair.with_columns(pl.selectors.float().fill_nan(None)).drop_nulls()
    if attribute.categories is None:
        guess = pl.col("column").rank()
    elif attribute.n_values**2 <= pair.height:  # More categories could fit any score.
        guess = pl.col("rank").mean().over("column")
    else:
        return 0.0
    if pair.height <= 4:
        return 0.0
    return float(abs(pair.select(pl.corr(guess, pl.col("rank").rank())).item()))


def _separates_the_ends(attribute: Attribute) -> bool:
    shares = np.diff(attribute.below) / attribute.below[:, -1:].clip(1)
    gaps = shares[0] - shares[1]
    if attribute.categories is not None:
        return bool(gaps.clip(0).sum() >= _LEAST_GAP)
    is_missing_in_an_end = not attribute.below[:, -1].all()
    return bool(np.abs(gaps.cumsum()).max(initial=0) >= _LEAST_GAP) or is_missing_in_an_end


def _chance(summary: Summary) -> list[Note]:
    """Say when the ends are too small to show anything, or when nothing stands out."""
    findings = summary.findings
    rules, alpha = findings.rules, findings.settings.alpha
    if findings.test.p_adjusted_of(0.85, 0.15) > alpha:
        text = (
            f"Ends of {rules.sizes[0]:,} and {rules.sizes[1]:,} rows are too small to tell most "
            "rules from chance. Raise `top` and `bottom`, or describe the rows with fewer "
            "`columns`."
        )
        return [Note(text, "ends-too-small", severity="warning")]
    if any(end.rules or end.traits for end in summary.ends) or (rules.p_adjusted <= alpha).any():
        return []
    text = f"No rule is significant at `alpha={alpha}`: chance alone often gives as much."
    text += " Those that pass the thresholds may well be accidents." if len(rules) else ""
    return [Note(text, "nothing-significant")]
