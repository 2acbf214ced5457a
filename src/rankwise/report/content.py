"""The plain data behind an explanation's views. It holds no row of the table.

A `Rule` is as in `Explanation.to_dict`: end, rule, sql, conditions, count_, coverage_ and leverage_
for top and bottom, and p_adjusted. A portrait and its traits add share_all and precision, and a
summary rule also stability. With a target, those and the strongest rules have outcome_rate too: the
share of positive rows among those that match, or the mean of a numeric target.
"""

from typing import Any, Literal, TypedDict

Rule = dict[str, Any]


class Together(TypedDict):
    """The rows that meet any summary rule of an end."""

    coverage: float  # Their share of that end,
    share_all: float  # their share of all rows,
    precision: float  # and the share of them that lie in that end.


class End(TypedDict):
    name: Literal["top", "bottom"]
    size: int
    n_rules: int
    n_significant: int
    summary: list[Rule]  # At most ten, in the order chosen.
    together: Together | None  # None when the summary is empty.
    portrait: Rule | None
    traits: list[Rule]  # The portrait's conditions, each as a rule of its own, strongest first.
    leading: list[Rule]  # The first few of its `rules`, to show when none is significant.
    misses: list[Rule] | None  # The nearest misses, when no rule passes the thresholds.


class Outcome(TypedDict):
    """How well the ranking foretells the target."""

    target: str
    positive: str | None  # The value that should come first. None for a numeric target.
    model: str | None  # What was trained, such as "linear SVM", and scored out of fold.
    auc: float | None  # None for a numeric target.
    correlation: float | None  # Spearman's, for a numeric target.
    overall: float  # The outcome's rate (or mean) in all rows,
    top: float | None  # in the top,
    bottom: float | None  # and in the bottom.
    roc: list[list[float]]  # [false positive rate, true positive rate], from [0, 0] to [1, 1].
    top_point: list[float] | None  # Where the top stops on that curve,
    bottom_point: list[float] | None  # and where the bottom starts.


class ScorecardLine(TypedDict):
    rule: str
    points: int


class Story(TypedDict):
    """What the terminal shows."""

    n_rows: int
    ranked_by: str  # Such as "Rank, lowest first".
    complete: bool
    alpha: float
    top: End
    bottom: End
    outcome: Outcome | None
    scorecard: list[ScorecardLine] | None
    notes: list[str]  # They name options in backticks, as in `max_rules=None`.


class Bar(TypedDict):
    value: str
    coverage_top: float
    coverage_bottom: float


class Histogram(TypedDict):
    column: str
    contrast: float  # From 0 to 1: half the summed gaps between the coverages.
    bars: list[Bar]  # At most 13, in the order to draw them.


class EndSize(TypedDict):
    """What equal ends of another size give, with rules of up to two conditions."""

    share: float  # Of the rows, in each end.
    n_rules: int
    n_significant: int


class Details(TypedDict):
    """What the report adds."""

    # By the text of each summary rule: the share of rows that meet it, in each of up to 20 equal
    # slices of the ranking, from first to last.
    profiles: dict[str, list[float]]
    histograms: list[Histogram]  # Highest contrast first, and at most 24,
    n_columns: int  # out of this many.
    end_sizes: list[EndSize]
    strongest: list[Rule]  # Up to 250 of each end, in the order of `rules`.
    settings: dict[str, str]  # Each option, with its value as text.
