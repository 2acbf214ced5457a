"""The notes of all the stages, with warnings of the usual mistakes."""

from collections.abc import Iterable

from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.explanation.content.leaks import copies_of_the_score, leaks_of_the_target
from rankwise.explanation.ends.outcome import outcome_warnings
from rankwise.explanation.ends.rows import Cut
from rankwise.explanation.inputs import settings as limits
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.summary.summarize import Summary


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
        *_judged_across_groups(findings.cut),
        *(outcome_warnings(outcome) if outcome else ()),
        *_estimated_shares(summary),
        *copies_of_the_score(summary),
        *leaks_of_the_target(summary),
        *_chance(summary),
        *_better_conditions(summary),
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


def _judged_across_groups(cut: Cut) -> list[Note]:
    group, outcome = cut.table.roles.group, cut.outcome
    if group is None or outcome is None or outcome.group is not None:
        return []
    text = (
        f"{outcome.target!r} never varies inside a group of {group!r}, so the ranking is compared "
        "with it across the groups. That says nothing about the order inside a group, which the "
        "rules describe. To describe the order of all rows, leave out `group`."
    )
    return [
        Note(text, "target-constant-in-groups", severity="warning", columns=[outcome.target, group])
    ]


def _chance(summary: Summary) -> list[Note]:
    """Say when the ends are too small to show anything, or when nothing stands out."""
    findings = summary.findings
    rules, alpha = findings.rules, findings.settings.alpha
    if findings.test.p_adjusted_of(0.85, 0.15) > alpha:
        sizes = "`movers`" if findings.cut.table.ranking.labels else "`top` and `bottom`"
        text = (
            f"Ends of {rules.sizes[0]:,} and {rules.sizes[1]:,} rows are too small to tell most "
            f"rules from chance. Raise {sizes}, or describe the rows with fewer `columns`."
        )
        return [Note(text, "ends-too-small", severity="warning")]
    if any(end.rules or end.traits for end in summary.ends) or (rules.p_adjusted <= alpha).any():
        return []
    text = f"No rule is significant at `alpha={alpha}`: chance alone often gives as much."
    text += " Those that pass the thresholds may well be accidents." if len(rules) else ""
    return [Note(text, "nothing-significant")]


def _better_conditions(summary: Summary) -> list[Note]:
    if (hint := summary.ends[0].hint) is None:
        return []
    kinds = dict.fromkeys([*summary.findings.settings.conditions, *hint.kinds])
    examples = {"sets": "a set of values", "dates": "a part of a date", "pairs": "two columns"}
    text = (
        f"A condition on {' or on '.join(examples[kind] for kind in hint.kinds)} would describe "
        f"the top clearly better: {listed(hint.subjects)}. To allow it, give "
        f'`conditions="{",".join(kinds)}"`.'
    )
    return [Note(text, "better-conditions", columns=hint.columns)]
