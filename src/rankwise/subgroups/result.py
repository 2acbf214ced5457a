"""What `segments` returns."""

from dataclasses import asdict, replace
from numbers import Integral
from typing import Any, Self

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.options import is_number
from rankwise.core.wording import counted
from rankwise.features.conversion import as_frame, is_frame, read_new_features
from rankwise.reading.opening import names_files
from rankwise.reading.readings import Readings
from rankwise.reading.table import Table
from rankwise.report.figures.base import PlottedResult
from rankwise.report.figures.segments import FIGURES
from rankwise.report.views import segments as views
from rankwise.rules.marking import mark_rows, notes_on_marking
from rankwise.rules.sql import where_clause
from rankwise.subgroups.content import Content

_SUMMARY: dict[str, Any] = {
    "rule": pl.String,
    "n_rows": pl.Int64,
    "order": pl.String,
    "other_order": pl.String,
    "label": pl.String,
    "other_label": pl.String,
    "share": pl.Float64,
    "other_share": pl.Float64,
    "p_adjusted": pl.Float64,
}


class Segments(PlottedResult):
    """The kinds of row that rank the labels differently from the rows that are in no segment.

    In `to_dict`, each segment also has its conditions and its SQL. `plot` draws the "orders".

    Attributes:
        n_rows: The rows that were given.
        labels: The names of the labels.

    Examples:
        >>> import polars as pl, rankwise
        >>> X = pl.DataFrame({"age": [20, 30, 40, 70] * 50})
        >>> Y = pl.DataFrame({"tea": [2, 2, 2, 1] * 50, "coffee": [1, 1, 1, 2] * 50})
        >>> found = rankwise.segments(X, Y)
        >>> found.summary.select("label", "other_label", "share", "other_share").row(0)
        ('tea', 'coffee', 1.0, 0.0)
        >>> found.apply(X.head(4)).to_series().to_list()
        [False, False, False, True]
    """

    _figures = FIGURES

    def __init__(self, content: Content, *, is_loaded: bool = False) -> None:
        self._content = content
        self._is_loaded = is_loaded
        self.n_rows = content.n_rows
        self.labels = list(content.labels)

    @property
    def summary(self) -> pl.DataFrame:
        """A row for each segment, strongest first. It is empty if no kind of row differs.

        `order` is the segment's consensus, and `other_order` that of the rows in no segment. The
        pair that changes most is `label` before `other_label`: `share` of the segment's rankings
        order it so, against `other_share` of the others'.
        """
        rows = [
            {
                "rule": str(one),
                "n_rows": one.n_rows,
                "order": ">".join(one.order),
                "other_order": ">".join(self._content.other_order),
                "p_adjusted": one.p_adjusted,
                **(asdict(one.changes[0]) if one.changes else {}),
            }
            for one in self._content.segments
        ]
        return pl.DataFrame({name: [row.get(name) for row in rows] for name in _SUMMARY}, _SUMMARY)

    @property
    def notes(self) -> list[Note]:
        """Everything that was assumed, was skipped or looks wrong."""
        return list(self._content.notes)

    def apply(self, new_data: Any) -> Any:
        """Which rows of a file, frame or array are in each segment: a boolean column for each.

        A pandas frame gives a pandas frame with the same index. Anything else gives a polars frame.
        """
        rules = {str(one): one.conditions for one in self._content.segments}
        return mark_rows(rules, self._with_names(new_data), self._readings)

    def notes_on(self, new_data: Any) -> list[Note]:
        """What looks wrong in applying the rules to this data, such as percentages for shares."""
        conditions = [one for segment in self._content.segments for one in segment.conditions]
        return notes_on_marking(conditions, self._with_names(new_data), self._readings)

    def to_sql(self, segment: int | None = None, dialect: str = "standard") -> str:
        """The test for a WHERE clause that selects a segment, by its row of `summary` from 0.

        By default it selects the rows that are in any segment. The dialects are those of
        `Explanation.to_sql`.
        """
        rules = [one.conditions for one in self._content.segments]
        if segment is not None:
            if not (is_number(segment, Integral) and 0 <= segment < len(rules)):
                raise InputError(
                    f"`segment={segment!r}` is not a row of the summary, which has "
                    f"{counted(len(rules), 'row')}. Count from 0, or give None for all."
                )
            rules = [rules[segment]]
        return where_clause(rules, self._content.stored, dialect)

    def _data(self) -> dict[str, Any]:
        content = (self if self._is_loaded else self._without_rows())._content
        return {
            "n_rows": content.n_rows,
            "labels": list(content.labels),
            "summary": [segment.to_dict(content.stored) for segment in content.segments],
            "others": {"n_rows": content.n_other_rows, "order": list(content.other_order)},
            "searched": asdict(content.searched),
        }

    def _page(self) -> str:
        return views.to_page(self._without_rows()._shown(), self._shared_notes())

    def _view(self, screen: Any) -> Any:
        return views.to_terminal(self._shown())

    def _shown(self) -> dict[str, Any]:
        """The data, with the text of each condition."""
        data = self._data()
        for row, segment in zip(data["summary"], self._content.segments, strict=True):
            row["texts"] = list(map(str, segment.conditions))
        return data

    def _figure_data(self) -> Any:
        return self._shown()

    @property
    def _readings(self) -> Readings:
        return self._content.readings

    def _with_names(self, data: Any) -> Any:
        """An array gets the names that the columns of X got."""
        if names_files(data) or isinstance(data, Table) or is_frame(data):
            return data
        width = self._content.array_width
        if width is None:
            raise InputError("These segments were found in named columns. Give a frame or a file.")
        frame = as_frame(read_new_features(data, {}))
        if frame.width != width:
            raise InputError(
                f"The array has {counted(frame.width, 'column')}, but the segments were found in "
                f"{width:,}. Give the same columns, in the same order."
            )
        return frame

    def _without_rows(self) -> Self:
        content = self._content
        notes, stored = list(self._shared_notes()), content.stored.without_cells()
        return type(self)(replace(content, notes=notes, stored=stored))

    def _to_state(self) -> dict[str, Any]:
        return self._content.to_state()

    @classmethod
    def _rebuilt(cls, state: dict[str, Any]) -> Self:
        return cls(Content.from_state(state), is_loaded=True)

    def __repr__(self) -> str:
        found = counted(len(self._content.segments), "segment")
        return f"<Segments: {found} in {counted(self.n_rows, 'row')}>"
