"""The result of `Evaluation.diagnose`."""

import copy
from dataclasses import dataclass
from typing import Any

import polars as pl

from rankwise.core.wording import counted
from rankwise.evaluation.report_content import make_page
from rankwise.report.evaluation_content import Answer, Answers, Overview

_FIGURES = ("coverage", "coverage_rest", "share_all", "precision", "tau", "p_adjusted")


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """Where one ranker fails, and which rows put each label first. A notebook shows the report."""

    overview: Overview
    answers: Answers

    @property
    def ranker(self) -> str:
        return self.overview["ranker"]

    @property
    def failures(self) -> pl.DataFrame:
        """The rules that set the worst-predicted rows apart, in the order they were chosen.

        `coverage` is the share of the worst rows that meet the rule, `coverage_rest` the share of
        the other rows, and `share_all` the share of all rows. Of the rows that meet the rule,
        `precision` is the share that are among the worst, and `tau` is their mean tau.
        """
        return _rules_frame(self.answers["failures"])

    @property
    def firsts(self) -> pl.DataFrame:
        """The rules for the rows that put each `label` first, with the columns of `failures`."""
        parts = [
            _rules_frame(first).select(pl.lit(first["label"]).alias("label"), pl.all())
            for first in self.answers["firsts"]
        ]
        return pl.concat(
            [pl.DataFrame(schema={"label": pl.String, **self.failures.schema}), *parts]
        )

    def to_dict(self) -> dict[str, Any]:
        """The rules and their conditions, as plain data that JSON can hold."""
        setting = {"ranker": self.ranker, "missing": self.overview["missing"]}
        return {**setting, **copy.deepcopy(self.answers)}

    def __repr__(self) -> str:
        return (
            f"<Diagnosis of {self.ranker!r}: {counted(len(self.failures), 'rule')} on where it "
            f"fails, {len(self.firsts):,} on which label comes first>"
        )

    def _repr_html_(self) -> str:
        from rankwise.report.theme import framed

        return framed(make_page(self.overview, self.answers))


def _rules_frame(answer: Answer) -> pl.DataFrame:
    schema: dict[str, Any] = {"rule": pl.String, **dict.fromkeys(_FIGURES, pl.Float64)}
    return pl.DataFrame({name: [rule[name] for rule in answer["rules"]] for name in schema}, schema)
