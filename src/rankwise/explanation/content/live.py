"""The parts of an explanation that still has its table. `Saved` has the same ones, from a file."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import polars as pl

from rankwise.core.progress import show_progress
from rankwise.explanation.content.describe import (
    count_histograms,
    describe,
    describe_details,
    outline,
)
from rankwise.explanation.content.listing import list_rows
from rankwise.explanation.content.parts import Content, Details
from rankwise.explanation.content.sharing import find_rare_values
from rankwise.explanation.drivers.model import name_drivers
from rankwise.explanation.ends.cut import Lookup
from rankwise.explanation.ends.lookup import locate
from rankwise.explanation.search.findings import Findings
from rankwise.explanation.summary.sampled_table import Summary
from rankwise.explanation.summary.summarize import summarize
from rankwise.reading.readings import Readings
from rankwise.rules.conditions.base import readings_for_rules
from rankwise.rules.privacy import RareValues
from rankwise.rules.rule import Rule
from rankwise.rules.rule_list import RuleList


@dataclass(frozen=True)
class Live:
    """Each part waits until it is read, so `rules` alone stays fast."""

    findings: Findings
    progress: bool

    @property
    def rules(self) -> RuleList:
        return self.findings.rules

    @cached_property
    def summary(self) -> Summary:
        with show_progress(self.progress):
            return summarize(self.findings)

    @property
    def summary_rules(self) -> tuple[Rule, ...]:
        return self.summary.ends[0].rules + self.summary.ends[1].rules

    @cached_property
    def outline(self) -> Content:
        return outline(self.summary)

    @cached_property
    def content(self) -> Content:
        with show_progress(self.progress):
            return describe(self.summary, self.outline)

    @cached_property
    def rule_readings(self) -> Readings:
        table = self.findings.cut.table
        return readings_for_rules(table.frame, self.outline.conditions, table.readings)

    @cached_property
    def details(self) -> Details:
        return describe_details(self.summary, self.histograms)

    @cached_property
    def histograms(self) -> pl.DataFrame:
        return count_histograms(self.findings.binned.attributes, self.rules.sizes)

    @cached_property
    def readings(self) -> Readings:
        table = self.findings.cut.table
        return readings_for_rules(table.frame, self.content.conditions, table.readings)

    @cached_property
    def rare(self) -> RareValues:
        return find_rare_values(self.findings.binned)

    def listing(self, end: int, n: int | None = None, open: bool = False) -> pl.DataFrame:
        cut, drivers = self.findings.cut, self.content.drivers
        assert drivers is not None
        return list_rows(
            cut, self.content, end, n, open, partial(name_drivers, drivers, cut, end=end)
        )

    def holds_rows(self, end: int) -> bool:
        return True

    def locate(self, wanted: Any, group: Any) -> Lookup:
        return locate(self.findings.cut, wanted, group)
