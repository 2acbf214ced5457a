"""A table with its ranking and options: all that is needed to find rules at any size of ends."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.explanation.attributes import read_attributes
from rankwise.explanation.ends import Ends, cut_ends
from rankwise.explanation.findings import Findings, find_rules
from rankwise.explanation.ranking import Ranking
from rankwise.explanation.roles import Roles
from rankwise.explanation.settings import Settings
from rankwise.report.progress import Progress, no_progress


@dataclass(frozen=True)
class Study:
    frame: pl.DataFrame
    ranking: Ranking
    roles: Roles
    settings: Settings

    @property
    def groups(self) -> pl.Series | None:
        return None if self.roles.group is None else self.frame[self.roles.group]

    def cut(self) -> Ends:
        return cut_ends(self.ranking, self.groups, self.settings.top, self.settings.bottom)

    def search(self, ends: Ends, progress: Progress = no_progress) -> Findings:
        attributes, skipped = read_attributes(self.frame, ends, self.roles)
        return find_rules(attributes, skipped, ends, self.settings, progress)

    def on_rows(self, rows: NDArray[np.intp]) -> "Study":
        ranking = replace(self.ranking, values=self.ranking.values.gather(rows))
        return replace(self, frame=self.frame[rows], ranking=ranking)
