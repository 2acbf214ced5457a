"""What a diagnosis holds, and its text for the terminal. Its page is the evaluation's.

The data are dicts, because a diagnosis gives them to users as they are.
"""

from typing import Any, Literal, TypedDict

from rich.console import Group, RenderableType

from rankwise.core.wording import counted, percent
from rankwise.report.terminal import WrappedRule, headless_table, plain

_MOST_LABELS = 4  # In the terminal.
_NO_RULE = {
    "searched": "No rule sets these rows apart more clearly than chance might.",
    "none": "No row is predicted worse than another.",
    "few": "That is too few rows to tell a rule from chance.",
    "most": "That leaves too few other rows to compare them with.",
    "all": "That is every row, so there is nothing to set apart.",
    "refused": "The search for rules could not run. ",
}


class Answer(TypedDict):
    """What sets some rows apart from all the others.

    A rule has `rule`, `texts`, `sql`, `conditions`, `p_adjusted`, `share_all`, `precision` and
    `fragile` as in an explanation; `coverage` and `coverage_rest`, its share of these rows and of
    the others; and `tau`, the mean over the rows that meet it.
    """

    size: int  # The number of these rows.
    n_rows: int  # The number of all rows.
    status: Literal["searched", "none", "few", "most", "all", "refused"]
    refusal: str | None  # Why the search could not run.
    rules: list[dict[str, Any]]
    coverage: float  # The share of these rows that meet any rule.
    precision: float | None  # The share of the rows that meet any rule that are among these.
    expected_coverage: float | None  # The same two on rows that had no part in choosing the rules.
    expected_precision: float | None


class Failures(Answer):
    cut: float | None  # The highest tau that counts as a failure. None if no row does.
    every_error: bool  # Whether all the other rows are predicted without error.
    worst_rows: list[dict[str, Any]]  # row, tau, reliability, first: as in `out_of_fold`.


class First(Answer):
    label: str
    right: float | None  # How often it is truly first there. None if a ranking is incomplete.


class Answers(TypedDict):
    failures: Failures
    firsts: list[First]  # The labels that are most often first.
    others: list[tuple[str, int]]  # Each other label, and how many rows put it first.
    alpha: float
    named: bool  # Whether X had column names.


def why_no_rule(answer: Answer) -> str:
    return _NO_RULE[answer["status"]] + (answer["refusal"] or "")


def to_terminal(ranker: str, answers: Answers) -> RenderableType:
    """Every rule on where it fails, and the first rule of the labels that are most often first."""
    failures, firsts = answers["failures"], answers["firsts"]
    table = headless_table(2)

    def add(title: str, answer: Answer, rules: list[dict[str, Any]]) -> None:
        titles = ("of these", "of others") if rules else ()
        table.add_row(plain(f"{title}: {counted(answer['size'], 'row')}"), *titles, style="bold")
        for rule in rules:
            shares = percent(rule["coverage"]), percent(rule["coverage_rest"])
            table.add_row(WrappedRule(rule["texts"], fragile=rule["fragile"]), *shares)
        if not rules:
            table.add_row(plain(why_no_rule(answer)))

    add(f"Where '{ranker}' does worst", failures, failures["rules"])
    if rows := ", ".join(str(row["row"]) for row in failures["worst_rows"][:5]):
        table.add_row(plain(f"The very worst rows, counted from 0: {rows}", "dim"))
    for first in firsts[:_MOST_LABELS]:
        table.add_row()
        add(f"Where it puts '{first['label']}' first", first, first["rules"][:1])
    return Group(table, "", plain("The report and `firsts` have every rule for each label.", "dim"))
