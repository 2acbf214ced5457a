"""A table with its ranking and options: all that is needed to find rules at any size of ends."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.errors import InputError
from rankwise.core.progress import Progress, no_progress
from rankwise.explanation.binning.attributes import read_attributes
from rankwise.explanation.ends.lookup import Excerpt
from rankwise.explanation.ends.rows import Ends, cut_ends
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.roles import Roles
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.inputs.target import Target
from rankwise.explanation.search.findings import Findings, check_outlook, find_rules

WIDE = 20_000  # Columns, past which a sample of them is tried first.
_TRIED = 2_000


@dataclass(frozen=True)
class Study:
    frame: pl.DataFrame
    ranking: Ranking
    roles: Roles
    settings: Settings
    target: Target | None
    notes: tuple[str, ...]  # All that was assumed on the way here.
    excerpt: Excerpt | None = None  # If the frame is not the whole table. Then the ends are fixed.

    @property
    def groups(self) -> pl.Series | None:
        return None if self.roles.group is None else self.frame[self.roles.group]

    @property
    def n_rows(self) -> int:
        return self.excerpt.n_rows if self.excerpt else self.frame.height

    def cut(self) -> Ends:
        if self.excerpt:
            return self.excerpt.ends
        return cut_ends(self.ranking, self.groups, self.settings.top, self.settings.bottom)

    def search(self, ends: Ends, progress: Progress = no_progress) -> Findings:
        if len(self.roles.attributes) > WIDE and self.settings.max_length != 1:
            self._try_some_columns(ends)
        attributes, skipped = read_attributes(
            self.frame, self.n_rows, ends, self.roles, self.settings.n_threads
        )
        return find_rules(attributes, skipped, ends, self.settings, progress)

    def _try_some_columns(self, ends: Ends) -> None:
        """Binning them all is slow, and wasted on a search that will be refused."""
        names = self.roles.attributes
        places = np.random.default_rng(0).choice(len(names), _TRIED, replace=False)
        roles = replace(self.roles, attributes=[names[k] for k in places])
        try:
            some, _ = read_attributes(self.frame, self.n_rows, ends, roles, self.settings.n_threads)
        except InputError:  # None of these can describe a row, but others may.
            return
        check_outlook(some, _TRIED / len(names), ends, self.settings)

    def ids(self, rows: NDArray[np.intp]) -> pl.Series:
        """What names these rows: the id column, or else their numbers in the table."""
        if self.roles.id is not None:
            return self.frame[self.roles.id].gather(rows)
        return self.excerpt.numbers.gather(rows) if self.excerpt else pl.Series(rows)

    def on_rows(self, rows: NDArray[np.intp]) -> "Study":
        ranking = replace(self.ranking, values=self.ranking.values.gather(rows))
        return replace(self, frame=self.frame[rows], ranking=ranking, target=None, excerpt=None)
