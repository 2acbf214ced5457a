"""An explanation's content. What lies beyond the search is computed when first asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.kernels import thread_map
from rankwise.core.progress import show_progress
from rankwise.explanation.binning.attributes import LONG
from rankwise.explanation.content import warnings
from rankwise.explanation.content.histograms import count_histograms, sharpest
from rankwise.explanation.ends.rows import Ends
from rankwise.explanation.ends.sample import MAX_MIDDLE
from rankwise.explanation.inputs.table import Study
from rankwise.explanation.inputs.target import judge
from rankwise.explanation.search.end_sizes import rules_by_size
from rankwise.explanation.search.findings import Findings
from rankwise.explanation.summary.summarize import Describer
from rankwise.report.content import Details, End, Outcome, Story
from rankwise.rules.rule_list import Rules


@dataclass(frozen=True)
class Saved:
    """The content of an `Analysis` once all of it is computed. It holds no rows."""

    n_rows: int
    complete: bool
    rules: Rules
    histograms: pl.DataFrame
    outcome: Outcome | None
    story: Story
    details: Details
    model: None = None


@dataclass(frozen=True)
class Analysis:
    study: Study
    ends: Ends
    findings: Findings
    model: Any
    progress: bool

    @property
    def n_rows(self) -> int:
        return self.ends.n_rows

    @property
    def complete(self) -> bool:
        return self.findings.complete

    @property
    def rules(self) -> Rules:
        return self.findings.rules

    @cached_property
    def histograms(self) -> pl.DataFrame:
        return count_histograms(self.findings.attributes, self.ends.sizes)

    @property
    def outcome(self) -> Outcome | None:
        return self._judged[0]

    @cached_property
    def story(self) -> Story:
        n_threads = self.study.settings.n_threads if sum(self.ends.sizes) >= LONG else 1
        with show_progress(self.progress), thread_map(min(n_threads, 2)) as each:
            top, bottom = each(self._describer.tell, (0, 1))
        lines = getattr(self.model, "scorecard_lines", None)
        group = self.study.roles.group
        return {
            "n_rows": self.n_rows,
            "ranked_by": f"{self.study.ranking}{f', within each {group}' if group else ''}",
            "complete": self.complete,
            "alpha": self.study.settings.alpha,
            "top": top,
            "bottom": bottom,
            "outcome": self.outcome,
            "scorecard": lines() if lines else None,
            "notes": self._notes(top, bottom),
        }

    @cached_property
    def details(self) -> Details:
        summary = self.story["top"]["summary"] + self.story["bottom"]["summary"]
        roles, target = self.study.roles, self.study.target
        named = {"id": roles.id, "group": roles.group, "target": target and target.name}
        return {
            "profiles": {rule["rule"]: self._describer.profile(rule) for rule in summary},
            "histograms": sharpest(self.histograms),
            "n_columns": len(self.findings.attributes),
            "end_sizes": rules_by_size(self._evenly_sampled()),
            "strongest": self._describer.strongest(),
            "settings": {name: str(value) for name, value in named.items() if value}
            | self.study.settings.as_text(self.findings.thresholds),
        }

    @cached_property
    def _describer(self) -> Describer:
        return Describer(self.study, self.ends, self.findings)

    @cached_property
    def _judged(self) -> tuple[Outcome | None, list[str]]:
        if (target := self.study.target) is None:
            return None, []
        if self.study.excerpt and self.study.excerpt.judged:
            return self.study.excerpt.judged
        ranking = self.study.ranking
        return judge(target, ranking.merit(), self.ends.top, self.ends.bottom, ranking.trained)

    def _evenly_sampled(self) -> Study:
        """The study on rows that all had the same chance, as those of the middle did."""
        sample = self._describer.sample
        if (weight := sample.weights.max()) == 1 and not self.study.excerpt:
            return self.study
        top, bottom = (max(1, round(size / weight)) for size in self.ends.sizes)
        rng = np.random.default_rng(self.study.settings.random_state)
        return self.study.on_rows(sample.thinned((top, bottom, MAX_MIDDLE), rng).rows)

    def _notes(self, *ends: End) -> list[str]:
        findings, sample, few = self.findings, self._describer.sample, self._describer.few
        values = self.study.ranking.values.gather(few.rows)
        n_significant = sum(e["n_significant"] + len(e["summary"] + e["traits"]) for e in ends)
        notes = [
            *self.study.notes,
            *self.study.ranking.notes,
            *warnings.upside_down(self.study.ranking, self.study.notes),
            *self.ends.notes,
            *findings.notes,
            *self._judged[1],
        ]
        if sample.weights.max() > 1:
            notes.append(
                f"Shares of all rows are estimated, from the ends and {MAX_MIDDLE:,} rows of the "
                "middle."
            )
        notes += warnings.disguises(findings.attributes, self._describer.few_columns.get, values)
        alpha = self.study.settings.alpha
        return notes + warnings.chance(findings.test, alpha, n_significant, len(self.rules))
