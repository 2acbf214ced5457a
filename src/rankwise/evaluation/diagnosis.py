"""What `Evaluation.diagnose` gives."""

import copy
from dataclasses import dataclass
from typing import Any

import polars as pl

from rankwise.core.wording import counted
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
        """The rules that set the worst rows apart, in the order chosen.

        `coverage`, `coverage_rest` and `share_all` are a rule's share of those rows, of the others
        and of all. Of the rows that meet it, `precision` are among the worst, and `tau` is their
        mean.
        """
        return _rules(self.answers["failures"])

    @property
    def firsts(self) -> pl.DataFrame:
        """The same, for the rows in which each `label` is predicted first."""
        parts = [
            _rules(first).select(pl.lit(first["label"]).alias("label"), pl.all())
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
        from rankwise.report.evaluation import to_page
        from rankwise.report.theme import framed

        return framed(to_page(self.overview, self.answers))


def _rules(answer: Answer) -> pl.DataFrame:
    schema: dict[str, Any] = {"rule": pl.String, **dict.fromkeys(_FIGURES, pl.Float64)}
    return pl.DataFrame({name: [rule[name] for rule in answer["rules"]] for name in schema}, schema)
