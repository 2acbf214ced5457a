"""The plain data behind an evaluation's report. It holds no row of the table."""

from typing import Any, Literal, TypedDict

Row = dict[str, Any]  # Of one of `Evaluation`'s frames.


class Rival(TypedDict):
    """The best of the other rankers."""

    ranker: str
    tau: float
    behind: int  # The folds in which it scores lower than the ranker in focus,
    ahead: int  # and higher.


class Overview(TypedDict):
    """The report dwells on one ranker, at the lowest share of missing labels."""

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
    curves: list[Row]  # Of every ranker, at `missing`,
    calibration: list[Row]  # and so are these.
    gaps: list[Row]  # ranker, missing, gap: the mean of |promised - delivered| over the fifths.
    swaps: list[Row]  # The pairs that the ranker swaps most, if it swaps any.


class Answer(TypedDict):
    """What sets some rows apart from all the others.

    A rule has `rule`, `sql`, `conditions`, `p_adjusted`, `share_all` and `precision` as in an
    explanation; `coverage` and `coverage_rest`, its share of these rows and of the others; and
    `tau`, the mean over the rows that meet it.
    """

    size: int  # These rows,
    n_rows: int  # out of this many.
    status: Literal["searched", "none", "few", "most", "all", "refused"]
    refusal: str | None  # Why the search could not run.
    rules: list[Row]
    coverage: float  # The share of these rows that meet any rule.


class Failures(Answer):
    cut: float | None  # The highest tau that counts as a failure. None if no row does.
    every_error: bool  # Whether all the other rows are predicted without fault.


class First(Answer):
    label: str
    right: float | None  # How often it is truly first there. None if a ranking is incomplete.


class Answers(TypedDict):
    failures: Failures
    firsts: list[First]  # The labels most often first,
    others: list[tuple[str, int]]  # and the rest, with the rows that put each first.
    alpha: float
    named: bool  # Whether X had column names.
