"""How often each group of an audited column is in the top, and which columns carry a gap.

This describes one ranking. It cannot say whether a gap is justified or lawful.
"""

from dataclasses import asdict, dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers, Mask, Rows
from rankwise.core.wording import percent, value_text
from rankwise.explanation.drivers.fitting import tied_depths
from rankwise.explanation.drivers.model import Drivers
from rankwise.explanation.ends.cut import Cut, group_codes
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.summary.sampled_table import Summary
from rankwise.rules.conditions import Interval
from rankwise.rules.edges import quantile_edges
from rankwise.rules.matching import widened
from rankwise.rules.privacy import FEWEST_ROWS

MISSING, POOLED = "(missing)", "(other values)"

_ALPHA = 0.05
_CLEAR = 2  # Standard errors.
_MOST_GROUPS = 100  # Smaller groups are pooled.
_MOST_NUMBERS = 10  # A column with more distinct numbers or dates is cut into ranges.
_N_RANGES, _SLACK = 4, 0.4
# A group has a steady share if it has this part of the rows, and a fair top would hold this many.
_STEADY_PART, _STEADY_IN_TOP = 0.02, 10


@dataclass(frozen=True)
class AuditedGroup:
    group: str
    n_rows: int
    share_in_top: float
    ratio: float  # To the share of the reference group, with a 95% interval.
    ratio_low: float
    ratio_high: float


@dataclass(frozen=True)
class Proxy:
    column: str
    share_of_gap: float  # Negative if the column narrows the gap.


@dataclass(frozen=True)
class Audit:
    column: str
    groups: tuple[AuditedGroup, ...]  # In the order of their values.
    reference: str  # The group that is chosen most.
    behind: str | None  # The group that is most clearly chosen less often, if any is.
    proxies: tuple[Proxy, ...]  # Of the gap between those two, largest first.

    def groups_frame(self) -> pl.DataFrame:
        return pl.DataFrame(list(map(asdict, self.groups)))

    def proxies_frame(self) -> pl.DataFrame:
        schema = {"column": pl.String, "share_of_gap": pl.Float64}
        return pl.DataFrame(list(map(asdict, self.proxies)), schema)

    @property
    def sentences(self) -> list[str]:
        """What a view says of it."""
        by_name = {one.group: one for one in self.groups}
        if len(by_name) < 2:
            return [f"{self.column} has only one group, so there is nothing to compare."]
        if self.behind is None:
            lowest = min(one.ratio_low for one in self.groups)
            return [
                f"No group of {self.column} is clearly in the top less often than "
                f"{self.reference}. A ratio as low as {lowest:.2f} cannot be ruled out."
            ]
        own, reference = by_name[self.behind], by_name[self.reference]
        said = [
            f"By {self.column}, the top holds {percent(own.share_in_top)} of {own.group} and "
            f"{percent(reference.share_in_top)} of {reference.group}: a ratio of {own.ratio:.2f} "
            f"({own.ratio_low:.2f} to {own.ratio_high:.2f})."
        ]
        largest = [one for one in self.proxies[:3] if one.share_of_gap >= 0.05]
        if named := [f"{one.column} ({one.share_of_gap:.0%})" for one in largest]:
            said.append(f"Their gap in the ranking goes with {', '.join(named)}.")
        return [*said, "This describes the ranking. It does not say whether the gap is justified."]


def audit_top(summary: Summary, drivers: Drivers) -> Audit | None:
    """Compare the groups of the column that `audit` names. None if it names none."""
    cut = summary.findings.cut
    table = cut.table
    if (name := table.roles.audit) is None:
        return None
    counts = cut.streamed.audited if cut.streamed else _count_in_memory(cut, name)
    assert counts is not None
    counts = counts.with_columns(_comparable(counts["value"]))
    counts = counts.group_by("value").sum().sort("value", nulls_last=True)
    counts = counts.with_columns(group=_group_names(counts, name in table.roles.categorical))
    totals = _totals(counts)
    names, n_rows, n_top = totals["group"].to_list(), *totals.drop("group").to_numpy().T
    reference, ratios = compare_shares(n_top, n_rows)
    figures = zip(names, n_rows.tolist(), (n_top / n_rows).tolist(), *ratios.tolist(), strict=True)
    groups = tuple(AuditedGroup(*one) for one in figures)
    lowest = min(groups, key=lambda one: one.ratio_high)
    if lowest.ratio_high >= 1:
        return Audit(name, groups, names[reference], None, ())
    cells = _comparable(table.frame[name].gather(summary.sampled.sample.rows))
    cells = cells.cast(counts["value"].dtype, strict=False)
    of_rows = cells.replace_strict(counts["value"], counts["group"], default=POOLED)
    ahead, behind = ((of_rows == one).to_numpy() for one in (names[reference], lowest.group))
    proxies = _proxies(summary, drivers, ahead, behind)
    return Audit(name, groups, names[reference], lowest.group, proxies)


def _proxies(summary: Summary, drivers: Drivers, ahead: Mask, behind: Mask) -> tuple[Proxy, ...]:
    """Split the gap between the mean normal scores of two sets of the sample's rows.

    What the model does not explain is left over, so the shares need not sum to 1. There are none
    if the means do not clearly differ, as when one group is only more spread out.
    """
    from scipy.special import ndtri  # Slow to import, and `rules` never needs it.

    cut, sample = summary.findings.cut, summary.sampled.sample
    if not (ahead.any() and behind.any()):
        return ()
    normal = ndtri(1 - tied_depths(summary))
    first, second = (sample.weights * some / sample.weights[some].sum() for some in (ahead, behind))
    contrast = first - second
    if (gap := (contrast * normal).sum()) <= _CLEAR * np.sqrt((contrast**2).sum()):
        return ()
    contributions = drivers.in_table(cut, cut.table.frame[sample.rows])
    shares = ((contrast[:, None] * contributions).sum(axis=0) / gap).round(6).tolist()
    proxies = map(Proxy, drivers.columns, shares)
    return tuple(sorted(proxies, key=lambda one: -one.share_of_gap))


def compare_shares(n_top: Integers, n_rows: Integers) -> tuple[int, Floats]:
    """Choose the reference group, and give each group's ratio to it, with a low and a high bound.

    The intervals hold for all pairs of groups at once (Bonferroni), so they stay valid whichever
    group the data make the reference. That is the group with the highest share, among those that
    are large and the one with the highest lower bound. The latter takes over if it alone shows
    a gap.
    """
    from scipy.special import betaincinv  # Slow to import, and `rules` never needs it.

    shares, n_others = n_top / n_rows, n_rows - n_top
    tail = _ALPHA / max(len(shares) * (len(shares) - 1), 2)
    low = np.where(n_top, betaincinv(n_top, n_others + 1, tail), 0)  # Clopper and Pearson's.
    high = np.where(n_others, betaincinv(n_top + 1, n_others, 1 - tail), 1)

    def against(k: int) -> Floats:
        """Combine the bounds of two shares, as Donner and Zou (2012) do."""
        both = shares * shares[k]
        own_low, own_high = (bound * (2 * shares - bound) for bound in (low, high))
        below = both + np.sqrt(both**2 - own_low * own_high[k])
        above = both + np.sqrt(both**2 - own_high * own_low[k])
        ratios = np.array(
            [shares / shares[k], own_low / np.where(below, below, 1), above / own_low[k]]
        )
        ratios[:, k] = 1
        return ratios

    part, surest = n_rows / n_rows.sum(), int(low.argmax())
    may_lead = (part >= _STEADY_PART) & (part * n_top.sum() >= _STEADY_IN_TOP)
    may_lead[surest] = True
    highest = int((shares * may_lead).argmax())
    reference = next((k for k in (highest, surest) if against(k)[2].min() < 1), highest)
    return reference, against(reference)


def competing_rows(ranking: Ranking, groups: pl.Series | None, top: Rows) -> Mask:
    """The rows that could have been in the top: those that are ranked, in a group that has one."""
    is_ranked: Mask = ranking.values.is_not_null().to_numpy()
    if groups is None:
        return is_ranked
    codes = group_codes(groups)
    return is_ranked & np.isin(codes, codes[top])


def _count_in_memory(cut: Cut, name: str) -> pl.DataFrame:
    table = cut.table
    n_top = np.bincount(cut.ends.top, minlength=table.frame.height)
    rows = pl.DataFrame({"value": table.frame[name], "n_rows": np.ones_like(n_top), "n_top": n_top})
    return rows.filter(competing_rows(table.ranking, table.groups, cut.ends.top))


def _comparable(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return widened(column).fill_nan(None)
    if column.dtype == pl.Datetime:
        return column.dt.cast_time_unit("us")
    return column.cast(pl.String) if column.dtype in (pl.Enum, pl.Categorical) else column


def _group_names(counts: pl.DataFrame, is_categorical: bool) -> pl.Series:
    """The group of each value. The values rise, and a missing one comes last."""
    known = counts.drop_nulls()
    values = known["value"]
    is_ordered = values.dtype.is_numeric() or values.dtype in (pl.Date, pl.Datetime)
    if is_categorical or not is_ordered or len(values) <= _MOST_NUMBERS:
        names = pl.Series(list(map(value_text, values)), dtype=pl.String)
    else:
        levels = values.to_numpy()
        edges = quantile_edges(levels, np.append(0, known["n_rows"].cum_sum()), _N_RANGES, _SLACK)
        bounds = pairwise([None, *edges.tolist(), None])
        ranges = pl.Series([Interval("", *pair).label() for pair in bounds])
        names = ranges.gather(np.searchsorted(edges, levels, side="right"))
    names = names.extend_constant(MISSING, counts.height - known.height)
    n_rows = pl.col("n_rows").sum().over("group")
    sized = counts.with_columns(group=names).with_columns(n_rows)
    largest = sized.unique("group", maintain_order=True).sort(
        "n_rows", descending=True, maintain_order=True
    )
    named = largest.filter(pl.col("n_rows") >= FEWEST_ROWS)["group"].head(_MOST_GROUPS)
    return names.set(~names.is_in(named.implode()), POOLED)


def _totals(counts: pl.DataFrame) -> pl.DataFrame:
    totals = counts.group_by("group", maintain_order=True).agg(pl.col("n_rows", "n_top").sum())
    return totals.sort(pl.col("group") == POOLED, maintain_order=True)
