"""What `explain` returns."""

import copy
import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.wording import counted
from rankwise.core.writing import write_whole
from rankwise.explanation.content.describe import Analysis, Saved
from rankwise.explanation.ends.listing import list_ends
from rankwise.explanation.ends.sizes import END_NAMES
from rankwise.explanation.why import Why, account_for, as_record, locate
from rankwise.reading.read import read_table
from rankwise.report.content import Rule
from rankwise.rules.conditions import Condition, meets_all, scale_notes

FORMAT_VERSION = 1


class Explanation:
    """What the top and the bottom of a ranking have in common.

    What lies beyond `rules` is computed when first asked for, without reading the source again.

    Attributes:
        n_rows, n_top, n_bottom: The rows that are ranked, and those in each end.
        complete: False when more than `max_rules` rules passed, and only those of highest
            leverage were kept.
        model: The model whose scores are explained, fitted on all rows. Otherwise None.
    """

    def __init__(self, content: Analysis | Saved) -> None:
        self._content = content
        self.n_rows = content.n_rows
        self.n_top, self.n_bottom = content.rules.sizes
        self.complete = content.complete
        self.model = content.model

    @cached_property
    def summary(self) -> pl.DataFrame:
        """The few rules to read: at most ten for each end, all significant.

        It has the columns of `rules`, and share_all, precision and stability; with a target, also
        outcome_rate.
        """
        more = ["share_all", "precision", "stability"] + ["outcome_rate"] * bool(
            self._content.outcome
        )
        schema: dict[str, Any] = {
            **self._content.rules.take([]).to_frame().schema,
            **dict.fromkeys(more, pl.Float64),
        }
        rows = [rule | {"length": len(rule["conditions"])} for rule in self._summary()]
        return pl.DataFrame({name: [row[name] for row in rows] for name in schema}, schema)

    @cached_property
    def rules(self) -> pl.DataFrame:
        """Every rule of both ends, strongest first, with its figures in each and `p_adjusted`."""
        return self._content.rules.to_frame()

    @cached_property
    def ends(self) -> pl.DataFrame | None:
        """The list to act on: id, score and end, and group if one was given. None once loaded."""
        held = self._content
        return None if isinstance(held, Saved) else list_ends(held.study, held.ends)

    @property
    def histograms(self) -> pl.DataFrame:
        """The share of each end at each value or bin of each attribute."""
        return self._content.histograms

    @property
    def notes(self) -> list[str]:
        """All that was assumed, skipped or looks wrong."""
        return list(self._content.story["notes"])

    @property
    def auc(self) -> float | None:
        """How well the ranking puts the positive rows first. None without a yes-or-no target."""
        outcome = self._content.outcome
        return outcome["auc"] if outcome else None

    def portrait(self, end: str = "top") -> Rule | None:
        """The longest rule of significant conditions that most of an end meet, if there is one."""
        if end not in END_NAMES:
            raise InputError(f"`end={end!r}` is unknown. Choose top or bottom.")
        story = self._content.story
        return copy.deepcopy(story["top" if end == "top" else "bottom"]["portrait"])

    def why(self, row: Any) -> Why:
        """The summary rules that a row meets, and those that it misses by one condition.

        `row` is an id (or a row's number, if there is no id column), which also gives its place in
        the ranking; or any record, as a dict or a pandas Series.
        """
        held = self._content
        if hasattr(row, "items"):
            return account_for(self._read(as_record(row)), None, self._summary())
        if isinstance(held, Saved):
            raise InputError("A loaded explanation holds no rows. Give `why` a record, as a dict.")
        return account_for(*locate(held.study, held.ends, row), self._summary())

    def apply(self, new_data: Any) -> pl.DataFrame:
        """Which rows of a file or frame meet each summary rule: a boolean column for each."""
        frame = self._read(new_data)
        found = {
            r["rule"]: meets_all(map(Condition.from_state, r["conditions"]), frame)
            for r in self._summary()
        }
        return pl.DataFrame(found) if found else frame.drop(frame.columns)

    def notes_on(self, new_data: Any) -> list[str]:
        """What looks wrong in applying the summary to this data, such as percentages for shares."""
        conditions = [
            Condition.from_state(plain) for rule in self._summary() for plain in rule["conditions"]
        ]
        return scale_notes(conditions, self._read(new_data))

    def to_dict(self) -> dict[str, Any]:
        """The explanation as plain data, which is valid JSON."""
        story = copy.deepcopy(self._content.story)
        ends = story["top"], story["bottom"]
        return {
            "format_version": FORMAT_VERSION,
            "n_rows": self.n_rows,
            "n_top": self.n_top,
            "n_bottom": self.n_bottom,
            "complete": self.complete,
            "notes": story["notes"],
            "auc": self.auc,
            "summary": self._summary(),
            "together": {end["name"]: end["together"] for end in ends},
            "portraits": {end["name"]: end["portrait"] for end in ends},
            "rules": self._content.rules.to_dicts(),
        }

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the report, one page that works offline, and write it to `path` if given."""
        from rankwise.report.page import to_page

        page = to_page(self._content.story, self._content.details)
        if path is not None:
            write_whole(path, page.encode())
        return page

    def text_columns(self) -> list[str]:
        """The columns that the summary compares with text, and that must be read as text."""
        conditions = [plain for rule in self._summary() for plain in rule["conditions"]]
        return [plain["column"] for plain in conditions if isinstance(plain.get("value"), str)]

    def _summary(self) -> list[Rule]:
        story = self._content.story
        return copy.deepcopy(story["top"]["summary"] + story["bottom"]["summary"])

    def _read(self, data: Any) -> pl.DataFrame:
        return read_table(data, text=self.text_columns()).frame

    def __repr__(self) -> str:
        return (
            f"<Explanation of the top {self.n_top:,} and bottom {self.n_bottom:,} of "
            f"{self.n_rows:,} rows: {counted(len(self._content.rules), 'rule')}>"
        )

    def __str__(self) -> str:
        from rankwise.report.terminal import to_text

        return to_text(self)

    def __rich_console__(self, console: Any, screen: Any) -> Iterator[Any]:
        from rankwise.report.terminal import render

        yield render(self._content.story, screen)

    def _repr_html_(self) -> str:
        from rankwise.report.page import to_inline

        return to_inline(self.to_html())
