"""The scorecard itself: rules with whole points, and the probability that each total means."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.special import expit

from rankwise.core.arrays import Integers
from rankwise.core.shapes import check_shape, number
from rankwise.core.state import State
from rankwise.core.wording import counted, percent, shortened
from rankwise.rules.conditions import Condition, meets_all
from rankwise.scorecard.selection import Examples, Fit

POINTS_TO_DOUBLE = 10
LOG_ODDS_PER_POINT = math.log(2) / POINTS_TO_DOUBLE
_CHANCES_SHOWN = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
_MAX_POINTS = 10**6  # A saved file with more is damaged.


@dataclass(frozen=True)
class Line:
    """A rule, and the points that a row gets for meeting it."""

    conditions: tuple[Condition, ...]
    points: int

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))


@dataclass(frozen=True)
class Card:
    """log-odds = intercept + LOG_ODDS_PER_POINT * (the points of the lines that a row meets)."""

    lines: tuple[Line, ...]  # Highest points first.
    intercept: float

    @property
    def columns(self) -> set[str]:
        return {name for line in self.lines for c in line.conditions for name in c.columns}

    def to_state(self) -> State:
        rules = [
            {"conditions": [c.to_state() for c in line.conditions], "points": line.points}
            for line in self.lines
        ]
        return {"intercept": self.intercept, "rules": rules}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The inverse of `to_state`. A state that is not valid raises a ValueError."""
        check_shape(state, {"intercept": number, "rules": [{"conditions": list, "points": int}]})
        lines = tuple(
            Line(tuple(map(Condition.from_state, rule["conditions"])), rule["points"])
            for rule in state["rules"]
        )
        if not abs(state["intercept"]) <= _MAX_POINTS:
            raise ValueError("its intercept is not valid")
        if not all(line.conditions and abs(line.points) <= _MAX_POINTS for line in lines):
            raise ValueError("a rule is not valid")
        return cls(lines, float(state["intercept"]))

    def totals(self, frame: pl.DataFrame) -> Integers:
        totals = np.zeros(len(frame), np.int64)
        for line in self.lines:
            totals += line.points * meets_all(line.conditions, frame)
        return totals

    def describe(self, positive: str) -> str:
        """The card as text. `positive` names the class that the points count towards."""
        if not self.lines:
            chance = percent(expit(self.intercept))
            return f"No rule helps. Every row has a chance of {chance} of class {positive}."
        least = sum(min(0, line.points) for line in self.lines)
        most = sum(max(0, line.points) for line in self.lines)
        exact = [
            (math.log(p / (1 - p)) - self.intercept) / LOG_ODDS_PER_POINT for p in _CHANCES_SHOWN
        ]
        totals = sorted({min(most, max(least, round(total))) for total in exact})
        chances = expit(self.intercept + LOG_ODDS_PER_POINT * np.array(totals))
        even = -self.intercept / LOG_ODDS_PER_POINT
        return "\n".join(
            [
                f"Scorecard for class {positive}, with {counted(len(self.lines), 'rule')}. "
                "Add the points of each rule that a row meets.",
                "",
                "Points  Rule",
                *(f"{line.points:+6}  {shortened(str(line))}" for line in self.lines),
                "",
                " Total" + "".join(f"{total:6}" for total in totals),
                "Chance" + "".join(f"{percent(chance):>6}" for chance in chances),
                "",
                f"Every {POINTS_TO_DOUBLE} points double the odds: "
                f"chance = 1 / (1 + 2^(({even:.2f} - total) / {POINTS_TO_DOUBLE})).",
            ]
        )


def make_card(rows: Examples, fit: Fit) -> Card:
    """Round the rules' log-odds to points, and let the intercept absorb the mean error."""
    points = np.round(fit.log_odds[1:] / LOG_ODDS_PER_POINT)
    errors = (fit.log_odds[1:] - points * LOG_ODDS_PER_POINT) @ fit.design[1:]
    intercept = fit.log_odds[0] + np.average(errors, weights=fit.residuals[:, 1])
    lines = [
        Line(rows.conditions_of(rule), int(p))
        for rule, p in zip(fit.rules, points, strict=True)
        if p
    ]
    return Card(tuple(sorted(lines, key=lambda line: -line.points)), float(intercept))
