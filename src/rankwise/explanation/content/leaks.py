"""Warn of columns that give away the score or the outcome, inside the groups if there are any."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.explanation.binning.attributes import Attribute
from rankwise.explanation.ends.cut import group_codes
from rankwise.explanation.ends.outcome import centered_ranks
from rankwise.explanation.ends.sample import MAX_END
from rankwise.explanation.summary.sampled_table import Summary
from rankwise.rules.grid import encode
from rankwise.rules.usable_columns import is_usable

_COPY_CORRELATION = 0.95
_LEAK_CORRELATION = 0.98  # With a numeric target.
_LEAST_GAP = 0.8  # A column whose coverages of the two ends differ by less cannot copy the score.
_FEWEST_ORDERS = 120  # If the rows have fewer possible orders, chance often gives a copy.
_FEW_VALUES = 10  # A column of numbers with no more values is also tried value by value.
_CHANCE = 0.001  # That any column is named, if none has to do with the outcome.


@dataclass(frozen=True)
class _Bar:
    """When some rows all but imply an outcome."""

    coverage: float  # They hold at least this share of the rows with that outcome,
    exceptions: float  # and at most this share of the exceptions that chance would give them.


# For the more common outcome, and then for the rarer. An honest column often settles the common
# outcome at an extreme of its range (no child has a high income), so there the bar is highest.
_FOR_VALUES = _Bar(0.1, 0.01), _Bar(0.05, 0.05)
_FOR_RANGES = _Bar(0.5, 0.01), _Bar(0.1, 0.005)
_FOR_ANY = _Bar(0.8, 0.05)


def copies_of_the_score(summary: Summary) -> list[Note]:
    table = summary.findings.cut.table
    attributes = summary.findings.binned.attributes
    if table.ranking.labels:  # Of a comparison, where a column that gives each move is its cause.
        return []
    if table.groups is None:
        attributes = list(filter(_separates_the_ends, attributes))
    copies = _copies(summary, attributes, table.ranking.values, table.groups, _COPY_CORRELATION)
    if not copies:
        return []
    names, least = list(copies), f"{min(copies.values()):.2f}"
    if len(names) == 1:
        text = (
            f"{names[0]!r} is almost a copy of the score (correlation {least}). If it was derived "
            f"from the score, its rules explain nothing. Leave it out with `exclude`."
        )
    else:
        text = (
            f"{listed(names)} are each almost a copy of the score (correlation {least} or more). "
            "If they were derived from the score, their rules explain nothing. Leave them out with "
            "`exclude`."
        )
    return [Note(text, "score-copied", severity="warning", columns=names)]


def leaks_of_the_target(summary: Summary) -> list[Note]:
    cut = summary.findings.cut
    target, outcome = cut.table.target, cut.outcome
    if target is None or outcome is None:
        return []
    groups = None if outcome.group is None else cut.table.groups
    if target.positive is None:
        attributes, values = summary.findings.binned.attributes, pl.Series(target.values)
        names = list(_copies(summary, attributes, values, groups, _LEAK_CORRELATION))
    else:
        names = _implying(summary, target.values, groups)
    if not names:
        return []
    verb, it = ("all but gives", "it") if len(names) == 1 else ("each all but give", "them")
    text = (
        f"{listed(names, most=20)} {verb} away {target.name!r}, in some rows or in all. A column "
        "that is filled in after the outcome makes a ranking look better than it will be on new "
        f"rows. If that is so here, leave {it} out with `exclude`."
    )
    return [Note(text, "target-leaked", severity="warning", columns=names)]


def _copies(
    summary: Summary,
    attributes: list[Attribute],
    values: pl.Series,
    groups: pl.Series | None,
    least: float,
) -> dict[str, float]:
    """The attributes whose rank correlation with the `values` is at `least` that high."""
    columns = summary.sampled.columns if summary.findings.cut.contrasts_ends else summary.chosen_on
    codes = 0 if groups is None else pl.Series(group_codes(groups.gather(columns.rows)))
    rows = values.gather(columns.rows).to_frame("rank").with_columns(group=codes)
    found = {
        one.name: _correlation(one, rows.with_columns(column=columns.get(one.name)))
        for one in attributes
    }
    return {name: r for name, r in found.items() if r >= least}


def _correlation(attribute: Attribute, rows: pl.DataFrame) -> float:
    """The size of the rank correlation inside the groups. A category has its mean rank."""
    rows = rows.with_columns(pl.selectors.float().fill_nan(None)).drop_nulls()
    places = rows.select(pl.col("rank").cum_count().over("group")).to_series().to_numpy()
    if np.log(places).sum() < math.log(_FEWEST_ORDERS - 1):
        return 0.0
    size = pl.len().over("group")
    rows = rows.with_columns(rank=centered_ranks("rank") / size)
    if attribute.categories is None:
        guess = centered_ranks("column") / size
    elif attribute.n_values**2 <= rows.height:  # More categories could fit any score.
        rows = rows.with_columns(column=pl.col("rank").mean().over("column"))
        guess = pl.col("column") - pl.col("column").mean().over("group")
    else:
        return 0.0
    return float(abs(rows.select(pl.corr(guess, "rank")).item()))


def _separates_the_ends(attribute: Attribute) -> bool:
    shares = np.diff(attribute.below) / attribute.below[:, -1:].clip(1)
    gaps = shares[0] - shares[1]
    if attribute.categories is not None:
        return bool(gaps.clip(0).sum() >= _LEAST_GAP)
    is_missing_in_an_end = not attribute.below[:, -1].all()
    return bool(np.abs(gaps.cumsum()).max(initial=0) >= _LEAST_GAP) or is_missing_in_an_end


def _implying(summary: Summary, outcomes: Floats, groups: pl.Series | None) -> list[str]:
    """The columns in which a value, a range or a gap all but implies either outcome."""
    table, sample = summary.findings.cut.table, summary.sampled.sample
    rng = np.random.default_rng(table.settings.random_state)
    sample = sample.thinned((MAX_END, MAX_END, len(sample.rows)), rng)
    known = ~np.isnan(outcomes[sample.rows])
    rows, weights = sample.rows[known], sample.weights[known] / sample.weights.max()
    if not len(rows) or not np.ptp(outcomes[rows]):
        return []
    group = np.unique_inverse(sample.groups[known] * (groups is not None)).inverse_indices
    hits = weights * outcomes[rows]
    rates = (np.bincount(group, hits) / np.bincount(group, weights))[group]
    # Each row's weight as a miss and as a hit, and then what chance would give for both.
    figures = np.array([weights - hits, hits, weights * (1 - rates), weights * rates])
    totals, names = figures[:2].sum(axis=1), table.roles.attributes
    cost = math.log(2 * len(names) / _CHANCE)
    return [
        name
        for name in names
        if any(
            _implies(
                sets, totals, side, bars[int(totals[side] <= 1.2 * totals[1 - side])], cost + n
            )
            for sets, bars, n in _sets_of_rows(table.frame[name].gather(rows), figures)
            for side in (0, 1)
        )
    ]


def _sets_of_rows(
    column: pl.Series, figures: Floats
) -> Iterator[tuple[Floats, tuple[_Bar, _Bar], float]]:
    """Families of sets: each set's sums of `figures`, their bars, and the log of their number."""
    if is_usable(column.dtype):
        values, missing, categories = encode(column, categorical=False)
    else:
        values, missing, categories = np.zeros(len(column)), column.is_null().to_numpy(), None
    filled = np.ones(len(column), bool) if missing is None else ~missing
    codes: Integers = np.unique_inverse(values[filled]).inverse_indices
    if not len(codes):
        return
    levels = np.array([np.bincount(codes, one[filled]) for one in figures])
    present, n_levels = levels.sum(axis=1), levels.shape[1]
    unusual = present - levels[:, levels[:2].sum(axis=0).argmax()]
    sets = [figures[:, ~filled].sum(axis=1), present, unusual]
    if categories is not None or n_levels <= _FEW_VALUES:
        sets.append(levels)
    each = np.column_stack(sets)
    yield each, _FOR_VALUES, math.log(each.shape[1])
    if categories is None:
        ranges = np.hstack([levels.cumsum(axis=1), levels[:, ::-1].cumsum(axis=1)])
        yield ranges, _FOR_RANGES, math.log(2 * n_levels)
    # Many values may share the work, as status codes do. Rare values could fit any outcome.
    errors = levels[:2].min(axis=0).sum()
    if n_levels**2 <= 4 * len(codes) and errors <= _FOR_ANY.exceptions * present[:2].min():
        mostly_hits = levels[:, levels[1] > levels[0]].sum(axis=1, keepdims=True)
        yield mostly_hits, (_FOR_ANY, _FOR_ANY), n_levels * math.log(2)


def _implies(sets: Floats, totals: Floats, side: int, bar: _Bar, cost: float) -> bool:
    """Whether a set passes a bar for this outcome, with a chance below exp(-cost) by Chernoff."""
    own, other, own_by_chance, other_by_chance = sets[[side, 1 - side, 2 + side, 3 - side]]
    passes = np.zeros(len(own), bool)
    for one in (bar, _FOR_ANY):
        passes |= (own >= one.coverage * totals[side]) & (other <= one.exceptions * other_by_chance)
    passes &= other_by_chance > 0
    own, other = own[passes], other[passes].clip(1e-9)
    evidence = own * np.log(own / own_by_chance[passes])
    return bool((evidence + other * np.log(other / other_by_chance[passes]) >= cost).any())
