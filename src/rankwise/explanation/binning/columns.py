"""Tally each column on the rows of the two ends, and turn it into candidate conditions."""

from dataclasses import dataclass
from functools import cached_property

from rankwise.core.notes import Note
from rankwise.explanation.binning.attributes import Attribute, read_attributes
from rankwise.explanation.binning.candidates import Candidate, candidates
from rankwise.explanation.ends.rows import Cut
from rankwise.rules.measures import Thresholds


@dataclass(frozen=True)
class Binned:
    """The conditions that rules can be made of, each counted in both ends."""

    cut: Cut
    attributes: list[Attribute]
    thresholds: Thresholds
    candidates: list[Candidate]  # Those too rare to pass the thresholds may be left out.
    notes: tuple[Note, ...]  # On the columns that were skipped.

    @cached_property
    def all_candidates(self) -> list[Candidate]:
        """Every condition, however rare."""
        return [c for one in self.attributes for c in candidates(one, self.thresholds.sizes)]


def bin_columns(cut: Cut) -> Binned:
    table, sizes = cut.table, cut.ends.sizes
    settings = table.settings
    attributes, notes = read_attributes(
        table.frame, cut.n_rows, cut.ends, table.roles, settings.n_threads
    )
    thresholds = Thresholds.of(sizes, settings.min_coverage, settings.min_leverage)
    fewest = min(thresholds.min_count(0), thresholds.min_count(1))
    found = [c for attribute in attributes for c in candidates(attribute, sizes, fewest)]
    return Binned(cut, attributes, thresholds, found, tuple(notes))
