"""The plain data that an evaluation's report shows. It holds no row of the user's table.

Most of these are dicts, because `Diagnosis` gives them to users as they are.
"""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict

Row = dict[str, Any]  # A row of one of `Evaluation`'s frames.


@dataclass(frozen=True)
class Headline:
    """The conclusions with which the report opens."""

    pairs_in_order: float  # The share of label pairs that are predicted in the right order.
    no_better_than_consensus: bool  # Whether one fixed order for all rows does about as well.
    better_when_sure: bool  # Whether the surest half of the rows is predicted clearly better.


class Rival(TypedDict):
    """The best of the other rankers."""

    ranker: str
    tau: float
    behind: int  # The number of folds in which it scores lower than the report's ranker.
    ahead: int  # The number in which it scores higher.


class Overview(TypedDict):
    """The figures of a report about one ranker, at the lowest share of missing labels."""

    n_rows: int
    n_labels: int
    repeats: int
    folds: int
    grouped: bool
    sureness: str
    ranker: str
    missing: float
    tau: float
    baseline: float  # The tau of the consensus, given to every row.
    rival: Rival | None
    halves: tuple[float, float] | None  # Tau on the surest half of the rows, and on the other.
    summary: list[Row]
    comparison: list[Row]
    best_score: str | None  # "high" or "low" if the evaluation had scores.
    single_best: str | None  # Then also the label that is the baseline in the most folds.
    curves: list[Row]  # For every ranker, at `missing`.
    calibration: list[Row]  # For every ranker, at `missing`.
    gaps: list[Row]  # ranker, missing, gap: the mean of |promised - delivered| over the fifths.
    swaps: list[Row]  # The pairs that the ranker swaps most, if it swaps any.


class Answer(TypedDict):
    """What sets some rows apart from all the others.

    A rule has `rule`, `sql`, `conditions`, `p_adjusted`, `share_all` and `precision` as in an
    explanation; `coverage` and `coverage_rest`, its share of these rows and of the others; and
    `tau`, the mean over the rows that meet it.
    """

    size: int  # The number of these rows.
    n_rows: int  # The number of all rows.
    status: Literal["searched", "none", "few", "most", "all", "refused"]
    refusal: str | None  # Why the search could not run.
    rules: list[Row]
    coverage: float  # The share of these rows that meet any rule.


class Failures(Answer):
    cut: float | None  # The highest tau that counts as a failure. None if no row does.
    every_error: bool  # Whether all the other rows are predicted without error.


class First(Answer):
    label: str
    right: float | None  # How often it is truly first there. None if a ranking is incomplete.


class Answers(TypedDict):
    failures: Failures
    firsts: list[First]  # The labels that are most often first.
    others: list[tuple[str, int]]  # Each other label, and how many rows put it first.
    alpha: float
    named: bool  # Whether X had column names.
