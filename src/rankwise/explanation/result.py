"""What `explain` returns."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rankwise.explanation.binning import partition
from rankwise.explanation.ends import END_NAMES
from rankwise.explanation.findings import Findings
from rankwise.explanation.highlights import combinations
from rankwise.explanation.listing import Listing
from rankwise.explanation.rules import Rules
from rankwise.explanation.search import search
from rankwise.report.overview import EndOverview, Overview
from rankwise.wording import counted

FORMAT_VERSION = 1
_SHOWN_CONDITIONS = (12, 8)
_SHOWN_COMBINATIONS = (3, 3)
_SHOWN_IDS = 5


class Explanation:
    """What the top and the bottom of a ranking have in common.

    Attributes:
        n_rows, n_top, n_bottom: The rows that are ranked, and those in each end.
        complete: False when more than `max_rules` rules passed, and only those of highest
            leverage were kept.
        notes: All that was assumed, skipped or looks wrong.
    """

    def __init__(self, findings: Findings, listing: Listing, notes: list[str]) -> None:
        self._findings = findings
        self._listing = listing
        self.n_rows = listing.n_rows
        self.n_top, self.n_bottom = findings.thresholds.sizes
        self.complete = findings.complete
        self.notes = notes

    @cached_property
    def ends(self) -> pl.DataFrame:
        """The list to act on, with the columns id, score and end, and group if one was given."""
        return self._listing.frame.collect()

    @cached_property
    def rules(self) -> pl.DataFrame:
        """The rules of both ends, strongest first, with count, coverage and leverage in each."""
        return self._findings.rules.to_frame()

    @cached_property
    def histograms(self) -> pl.DataFrame:
        """The share of each end at each value or bin of each attribute."""
        sizes = self.n_top, self.n_bottom
        rows = [
            (attribute.name, c.condition.label(), c.counts[0] / sizes[0], c.counts[1] / sizes[1])
            for attribute in self._findings.attributes
            for c in partition(attribute, sizes)
        ]
        names = ["column", "value", "coverage_top", "coverage_bottom"]
        return pl.DataFrame(rows, names, orient="row")

    def to_dict(self) -> dict[str, Any]:
        """The explanation as plain data, which is valid JSON."""
        return {
            "format_version": FORMAT_VERSION,
            "n_rows": self.n_rows,
            "n_top": self.n_top,
            "n_bottom": self.n_bottom,
            "complete": self.complete,
            "notes": list(self.notes),
            "rules": self._findings.rules.to_dicts(),
        }

    def __repr__(self) -> str:
        return (
            f"<Explanation of the top {self.n_top:,} and bottom {self.n_bottom:,} of "
            f"{self.n_rows:,} rows: {counted(len(self._findings.rules), 'rule')}>"
        )

    def __str__(self) -> str:
        from rankwise.report.terminal import to_text

        return to_text(self)

    def __rich_console__(self, console: Any, screen: Any) -> Iterator[Any]:
        from rankwise.report.terminal import render

        yield render(self._overview(), screen)

    def _overview(self) -> Overview:
        found = self._findings
        batches = search(found.space, found.thresholds, max_length=1, max_rules=None).batches
        singles = Rules.ranked(
            batches, found.rules.conditions, found.rules.sizes, found.settings.measure
        )
        ends = []
        for end, name in enumerate(END_NAMES):
            own = np.flatnonzero(singles.ends == end)
            ids = self.ends.filter(end=name)["id"]
            ids = (ids.reverse() if end else ids).head(_SHOWN_IDS if self._listing.named else 0)
            together = combinations(found.rules, found.space, end, _SHOWN_COMBINATIONS[end])
            ends.append(
                EndOverview(
                    name=name,
                    size=found.rules.sizes[end],
                    ids=ids.to_list(),
                    n_rules=int(np.count_nonzero(found.rules.ends == end)),
                    conditions=singles.take(own[: _SHOWN_CONDITIONS[end]]).to_dicts(),
                    n_conditions=len(own),
                    combinations=together.to_dicts(),
                    misses=found.misses[end].to_dicts() if end in found.misses else None,
                )
            )
        return Overview(self.n_rows, self._listing.ranked_by, self.complete, ends[0], ends[1])
