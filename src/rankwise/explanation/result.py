"""What `explain` returns."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import polars as pl
from narwhals.dependencies import is_pandas_dataframe

from rankwise.core.errors import InputError
from rankwise.core.notes import Note, warn_of
from rankwise.core.wording import counted
from rankwise.explanation import showing
from rankwise.explanation.content.check import Check, check_rules
from rankwise.explanation.content.gains import gains_table
from rankwise.explanation.content.listing import (
    list_ends,
)
from rankwise.explanation.content.live import Live
from rankwise.explanation.content.parts import Content, for_views, rule_data, to_plain
from rankwise.explanation.content.saving import Saved
from rankwise.explanation.content.sharing import (
    shared_content,
)
from rankwise.explanation.drivers import differences
from rankwise.explanation.ends.cut import Lookup
from rankwise.explanation.ends.lookup import find_rows
from rankwise.explanation.ends.outcome import Outcome
from rankwise.explanation.why import Why, answer, as_record
from rankwise.reading.new_rows import read_new_rows
from rankwise.reading.readings import Readings
from rankwise.report.base import EXPLANATION_ROWS, PagePath, check_rows
from rankwise.report.figures.base import PlottedResult
from rankwise.report.figures.explanation import FIGURES
from rankwise.report.views import explanation as views
from rankwise.rules.marking import mark_rows, notes_on_marking
from rankwise.rules.measures import END_NAMES
from rankwise.rules.sql import check_dialect, where_clause
from rankwise.rules.stored_columns import StoredColumns


class Explanation(PlottedResult):
    """What the top and the bottom of a ranking have in common.

    `rules` is ready at once. The rest is computed when you first ask for it, without reading the
    source again. The rules of `to_dict` are exact, so one may name a value that a single row has.

    `plot` draws "summary", "differences", "gains", "roc" or "histograms".

    Attributes:
        n_rows, n_top, n_bottom: The rows that are ranked, and those in each end.
        complete: False when more than `max_rules` rules passed, and only those of highest
            leverage were kept.
        model: The model whose scores are explained, fitted on all rows. Otherwise None.

    Examples:
        >>> import polars as pl, rankwise
        >>> plans = ["gold"] * 40 + ["basic"] * 360
        >>> ex = rankwise.explain(pl.DataFrame({"plan": plans}), top=40)
        >>> ex.summary.select("end", "rule", "coverage_top").row(0)
        ('top', 'plan = gold', 1.0)
        >>> print(ex.why(0))
        Row 0 is number 1 of 400, in the top.
        It meets a rule for the top: plan = gold
        ...
    """

    _figures = FIGURES
    _prints_warnings = True

    def __init__(self, parts: Live | Saved) -> None:
        findings = parts.findings if isinstance(parts, Live) else None
        self._parts, self._findings, self._is_loaded = parts, findings, findings is None
        self.n_rows = findings.cut.ends.n_rows if findings else parts.content.n_rows
        self.n_top, self.n_bottom = parts.rules.sizes
        self.complete = findings.complete if findings else parts.content.complete
        self.model = findings.cut.table.model if findings else None

    @cached_property
    def summary(self) -> pl.DataFrame:
        """The few rules to read: at most ten for each end, all significant.

        It has the columns of `rules`, and share_all, precision and stability. With a target, it
        also has outcome_rate. A rule is fragile if another sample would probably not give it.
        """
        more = ["share_all", "precision", "stability"] + ["outcome_rate"] * bool(self._outcome)
        schema: dict[str, Any] = {
            **self._parts.rules.take([]).to_frame().schema,
            **dict.fromkeys(more, pl.Float64),
            "fragile": pl.Boolean,
        }
        rows = [
            rule_data(rule) | {"length": len(rule.conditions)} for rule in self._parts.summary_rules
        ]
        return pl.DataFrame({name: [row[name] for row in rows] for name in schema}, schema)

    @cached_property
    def rules(self) -> pl.DataFrame:
        """Every rule of both ends, strongest first, with its figures in each and `p_adjusted`."""
        return self._parts.rules.to_frame()

    @cached_property
    def ends(self) -> pl.DataFrame | None:
        """The list to act on: id, score and end, and group if one was given. None once loaded."""
        return list_ends(self._findings.cut) if self._findings else None

    @property
    def histograms(self) -> pl.DataFrame:
        """The share of each end at each value or bin of each attribute."""
        return self._parts.histograms

    @property
    def differences(self) -> pl.DataFrame:
        """A row for every column, with the condition in which the top differs most from the rest.

        The widest gap between share_top and share_rest comes first. `importance` is the column's
        share of the drivers' contributions, or null for tags and free text, which are no drivers.
        `p_adjusted` allows for all that was tried.

        Examples:
            >>> import polars as pl, rankwise
            >>> ex = rankwise.explain(pl.DataFrame({"plan": ["gold"] * 40 + ["basic"] * 360}))
            >>> ex.differences.select("condition", "share_top").row(0)
            ('plan = gold', 1.0)
        """
        if self._parts.content.drivers is None:
            raise InputError(
                "This file was saved by an earlier rankwise, and holds no `differences`. Explain "
                "the table again."
            )
        return differences.to_frame(self._parts.content.differences)

    @property
    def audit(self) -> pl.DataFrame | None:
        """How often each group of the column named by `audit` is in the top. None without one.

        `ratio` compares a group's share_in_top with that of the group that is chosen most, and has
        a 95% interval. This describes the ranking, and cannot say whether a gap is justified.

        Examples:
            >>> import polars as pl, rankwise
            >>> table = pl.DataFrame({"sex": [*"FMMM" * 25, *"FFFM" * 25], "age": range(200)})
            >>> ex = rankwise.explain(table, top=100, audit="sex", exclude=["sex"])
            >>> ex.audit.select("group", "share_in_top").rows()
            [('F', 0.25), ('M', 0.75)]
        """
        audit = self._parts.content.audit
        return audit.groups_frame() if audit else None

    @property
    def proxies(self) -> pl.DataFrame | None:
        """Each column's share_of_gap, between the group chosen most and the one clearly behind.

        It is empty if no group is clearly behind, and None without `audit`.

        Examples:
            >>> import polars as pl, rankwise
            >>> sex, hours = [*"FMMM" * 50, *"FFFM" * 50], [40] * 200 + [20] * 200
            >>> table = pl.DataFrame({"sex": sex, "hours": hours})
            >>> ex = rankwise.explain(table, top=200, audit="sex", exclude=["sex"])
            >>> ex.proxies["column"][0]
            'hours'
        """
        audit = self._parts.content.audit
        return audit.proxies_frame() if audit else None

    @property
    def notes(self) -> list[Note]:
        """Everything that was assumed, was skipped or looks wrong."""
        return list(self._parts.content.notes)

    @property
    def auc(self) -> float | None:
        """How well the ranking puts the positive rows first. None without a yes-or-no target."""
        return self._outcome.auc if self._outcome else None

    @property
    def _outcome(self) -> Outcome | None:
        return self._findings.cut.outcome if self._findings else self._parts.content.outcome

    def portrait(self, end: str = "top") -> dict[str, Any] | None:
        """The longest rule of significant conditions that most of an end meet, if there is one."""
        content = self._parts.outline
        portrait = (content.top, content.bottom)[_end_number(end)].portrait
        return portrait.to_dict(self._stored) if portrait else None

    def why(self, row: Any, than: Any = None, *, group: Any = None) -> Why:
        """The summary rules that a row meets, its drivers, and the change that would meet a rule.

        `row` is an id (or a row's number, if there is no id column), which also gives its place in
        the ranking. Or it is any record, as a dict, a pandas Series or a frame of one row. With
        another row as `than`, the answer says what tells the two apart. `group` is the group in
        which to look for ids that recur in others.
        """
        rows = find_rows(self._look_up, [row] if than is None else [row, than], group)
        content, cut = self._parts.content, self._findings.cut if self._findings else None
        return answer(rows, content, content.drivers, cut)

    def _look_up(self, row: Any, group: Any) -> Lookup:
        if isinstance(row, pl.DataFrame) or is_pandas_dataframe(row):
            if len(row) != 1:
                raise InputError(f"`why` explains one row, but this frame has {len(row):,}.")
            return Lookup(0, self._read(row))
        if hasattr(row, "items"):
            return Lookup(0, self._read(as_record(row)))
        return self._parts.locate(row, group)

    def to_frame(
        self, end: str = "top", *, n: int | None = None, open: bool = False
    ) -> pl.DataFrame:
        """An end's rows, best first: id, position, score, reason, and the summary's columns.

        With no `id`, the first is the table's identifier if it has one, and `row` counts from 0.
        The reason is a summary rule of that end that the row meets, or null, and `fragile` is
        whether that rule is. driver_1 to driver_3 are the values that move the row most towards
        that end. A yes-or-no target adds its calibrated `probability`, and a scorecard its
        `points`. With `group`, the rows come group by group, and a column names the group.

        Args:
            end: "top" or "bottom".
            n: List this many rows, whatever the size of the end. Groups share them in proportion
                to their ends.
            open: List only the rows whose target is empty.

        Examples:
            >>> import polars as pl, rankwise
            >>> table = pl.DataFrame({"plan": ["basic"] * 360 + ["gold"] * 40, "risk": range(400)})
            >>> rows = rankwise.explain(table, score="risk", top=40).to_frame(n=3)
            >>> rows.select("row", "position", "reason", "driver_1").row(0)
            (399, 1, 'plan = gold', 'plan = gold')
        """
        return self._parts.listing(_end_number(end), n, open)

    def gains(self, *, value: float | None = None, cost: float | None = None) -> pl.DataFrame:
        """How many rows to act on: the outcome among the first `n_rows`, for many cuts.

        `low` and `high` are the 95% interval of outcome_rate. `lift` compares it with that of all
        rows, and `captured` is the share of all outcomes that those rows hold. It needs a target.

        Args:
            value: What acting earns for each unit of the outcome.
            cost: What it costs for each row. The two add `profit`, with an interval that holds for
                all cuts at once, and `best`, which marks the most profitable cut.

        Examples:
            >>> import polars as pl, rankwise
            >>> table = pl.DataFrame({"risk": range(400), "left": [0] * 300 + [1] * 100})
            >>> table = table.with_columns(plan=pl.col("risk") // 200)
            >>> ex = rankwise.explain(table, score="risk", target="left")
            >>> ex.gains(value=200, cost=30).filter("best").select("n_rows", "profit").row(0)
            (100, 17000.0)
        """
        return gains_table(self._outcome, value, cost)

    def check(self, new_data: Any, *, score: Any = None, rank: Any = None) -> pl.DataFrame:
        """Whether the summary holds on another table: a row for each rule, then the top's together.

        It has end, rule, share_before and share_now. With the ranking's column, or a `score` or
        `rank` as in `explain`, it has precision_ and coverage_ before, expected and now. With the
        target, it has outcome_rate_ before and now. `change` names what moved by more than chance
        and the expected drop.

        Examples:
            >>> import polars as pl, rankwise
            >>> ex = rankwise.explain(pl.DataFrame({"plan": ["gold"] * 40 + ["basic"] * 360}))
            >>> later = pl.DataFrame({"plan": ["gold", "basic"] * 200})
            >>> ex.check(later).select("rule", "share_before", "share_now").row(0)
            ('plan = gold', 0.1, 0.5)
        """
        found = self._check(new_data, score, rank)
        warn_of(found.notes)
        return found.frame

    def _check(self, data: Any, score: Any, rank: Any) -> Check:
        return check_rules(self._parts.outline, self._readings, data, score, rank)

    def to_sql(self, end: str = "top", dialect: str = "standard") -> str:
        """The test for a WHERE clause that selects the rows that meet any summary rule of an end.

        `dialect` is standard, sqlite, duckdb, postgres, mysql, sqlserver, bigquery or spark. If the
        end has no summary rule, the test is `1 = 0`.

        Examples:
            >>> import polars as pl, rankwise
            >>> ex = rankwise.explain(pl.DataFrame({"plan": ["gold"] * 40 + ["basic"] * 360}))
            >>> print(ex.to_sql(dialect="bigquery"))
            `plan` = 'gold'
        """
        content = self._parts.outline
        rules = (content.top, content.bottom)[_end_number(end)].summary
        return where_clause([rule.conditions for rule in rules], content.stored, dialect)

    def apply(self, new_data: Any) -> Any:
        """Which rows of a file or frame meet each summary rule: a boolean column for each.

        A pandas frame gives a pandas frame with the same index. Anything else gives a polars frame.
        """
        rules = {str(rule): rule.conditions for rule in self._parts.summary_rules}
        return mark_rows(rules, new_data, self._readings)

    def notes_on(self, new_data: Any) -> list[Note]:
        """What looks wrong in applying the summary to this data, such as percentages for shares."""
        conditions = [one for rule in self._parts.summary_rules for one in rule.conditions]
        return notes_on_marking(conditions, new_data, self._readings)

    def _data(self) -> dict[str, Any]:
        content = self._parts.content
        return {
            "n_rows": self.n_rows,
            "n_top": self.n_top,
            "n_bottom": self.n_bottom,
            "complete": self.complete,
            "auc": self.auc,
            **self._summary_data(),
            "portraits": {end: self.portrait(end) for end in END_NAMES},
            "differences": list(map(asdict, content.differences)),
            "drivers": content.drivers and {"correlation": content.drivers.correlation},
            "gains": content.gains,
            "audit": to_plain(content.audit, {}),
            "rules": self._parts.rules.to_dicts(self._stored),
        }

    def _summary_data(self) -> dict[str, Any]:
        """The part of `to_dict` that needs only the outline."""
        content, stored = self._parts.outline, self._stored
        ends = content.top, content.bottom
        return {
            "summary": [rule_data(rule, stored) for rule in content.summary],
            "together": {end.name: end.together and asdict(end.together) for end in ends},
        }

    @property
    def _stored(self) -> StoredColumns:
        """What a saved file holds has left already, so all of it is given."""
        stored = self._parts.outline.stored
        return stored if self._is_loaded else stored.without_cells()

    def to_html(
        self,
        path: PagePath = None,
        *,
        rows: int = EXPLANATION_ROWS,
        dialect: str = "standard",
        value: float | None = None,
        cost: float | None = None,
    ) -> str:
        """Return the report, one page that works offline, and write it to `path` if given.

        It lists up to `rows` rows of the top. Give 0 for a report that holds no row. By default it
        lists fewer if they would take it past 2 MB. `dialect` is that of its SQL, as in `to_sql`.
        `value` and `cost` price its gains, as in `gains`.
        """
        return self._write_page(path, rows=rows, dialect=dialect, value=value, cost=cost)

    def _page(
        self,
        rows: int = EXPLANATION_ROWS,
        dialect: str = "standard",
        **prices: float | None,
    ) -> str:
        rows = check_rows(rows, EXPLANATION_ROWS)
        write = showing.to_small_page if rows == EXPLANATION_ROWS else showing.to_page
        return write(self._parts, rows, check_dialect(dialect), **prices)

    def _figure_data(self, **prices: float | None) -> Any:
        return showing.for_figures(self._parts, **prices)

    @property
    def _readings(self) -> Readings:
        """How new text is read, in each column that the summary names."""
        return self._parts.rule_readings

    def _read(self, data: Any) -> pl.DataFrame:
        return read_new_rows(data, self._parts.readings).frame

    def _shared_outline(self) -> Content:
        """What a comparison shows. It does not wait for the drivers."""
        return shared_content(self._parts.outline, self._parts.rare)

    def _shared_notes(self) -> Sequence[Note]:
        return shared_content(self._parts.content, self._parts.rare).notes

    def _without_rows(self) -> Self:
        return type(self)(Saved.without_rows(self._parts))

    def _to_state(self) -> dict[str, Any]:
        return Saved.with_rows(self._parts).to_state()

    @classmethod
    def _rebuilt(cls, state: dict[str, Any]) -> Self:
        return cls(Saved.from_state(state))

    def __repr__(self) -> str:
        label = self._findings.cut.labels[1] if self._findings else self._parts.content.bottom.label
        second = (
            f"bottom {self.n_bottom:,}" if label == "the bottom" else f"{label} ({self.n_bottom:,})"
        )
        return (
            f"<Explanation of the top {self.n_top:,} and {second} of "
            f"{self.n_rows:,} rows: {counted(len(self._parts.rules), 'rule')}>"
        )

    def _shared_view(self, screen: Any) -> Any:
        content = shared_content(self._parts.content, self._parts.rare)
        return views.to_terminal(for_views(content), screen)

    def _view(self, screen: Any) -> Any:
        return views.to_terminal(for_views(self._parts.content), screen)


def _end_number(end: Any) -> int:
    if not isinstance(end, str) or end not in END_NAMES:
        raise InputError(f"`end={end!r}` is unknown. Choose top or bottom.")
    return END_NAMES.index(end)
