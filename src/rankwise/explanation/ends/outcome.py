"""How well a ranking predicts the target, overall and in each end."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Rows
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import p_text
from rankwise.explanation.ends.curve import CurvePoint, Orders, count_curve, runs_of
from rankwise.explanation.inputs.target import Target

_ALPHA = 0.05
_ROC_POINTS = 200


@dataclass(frozen=True, kw_only=True)
class Outcome:
    target: str
    positive: str | None  # The value that should come first. None for a numeric target.
    model: str | None  # What was trained, such as "linear SVM", and scored out of fold.
    overall: float  # The outcome's rate (or mean) in all rows,
    top: float | None  # in the top,
    bottom: float | None  # and in the bottom.
    z: float  # Standard normal if the ranking is random.
    correlation: float | None = None  # Spearman's, for a numeric target.
    auc: float | None = None  # This and the rest are for a yes-or-no target.
    roc: list[list[float]]  # [false positive rate, true positive rate], from [0, 0] to [1, 1].
    top_point: list[float] | None = None  # Where the top stops on that curve,
    bottom_point: list[float] | None = None  # and where the bottom starts.
    group: str | None = None  # The column inside whose groups the rows were compared.
    curve: tuple[CurvePoint, ...] = ()  # The last point is the whole list. Empty in an old file.


def judge(
    target: Target,
    merit: NDArray[Any],
    top: Rows,
    bottom: Rows,
    model: str | None,
    groups: pl.Series | None = None,
    orders: Orders | None = None,
) -> Outcome:
    """Judge a ranking on the rows that have both a `merit` (high is the top) and an outcome.

    Under chance, r * sqrt(n - 1) is standard normal, where r is the correlation of the mid-ranks.
    For two outcomes that is the Mann-Whitney test, corrected for ties. With `groups`, which are
    numbered from 0, rows are compared only inside them, unless the outcome varies in none.
    A caller that has the `orders` already gives them, which saves the sorting.
    """
    known = ~np.isnan(merit) & ~np.isnan(target.values)
    values = target.values[known]
    if len(values) == 0 or values.min() == values.max():
        raise InputError(
            f"The target {target.name!r} does not vary among the ranked rows, so it cannot judge "
            "the ranking. Give another `target`, or none."
        )
    in_top, in_bottom = (target.values[end[known[end]]] for end in (top, bottom))
    orders = orders or Orders.of(merit, top, groups)
    outcome = Outcome(
        target=target.name,
        positive=target.positive,
        model=model,
        overall=_mean(values),
        top=_mean(in_top) if len(in_top) else None,
        bottom=_mean(in_bottom) if len(in_bottom) else None,
        z=0.0,
        roc=[],
        curve=count_curve(orders, target.values, len(in_bottom)),
    )
    if groups is not None and len(
        rows := _comparable(groups.to_numpy()[known], merit[known], values)
    ):
        inside = _by_correlations if target.positive is None else _by_pairs
        return inside(replace(outcome, group=groups.name), rows)
    runs = orders.runs[0][known[orders.ranked]]
    ranks = _mid_ranks(runs)
    correlation = _correlation(ranks, values if target.positive else _mid_ranks(runs_of(values)))
    outcome = replace(outcome, z=correlation * math.sqrt(len(values) - 1))
    if target.positive is None:
        return replace(outcome, correlation=correlation)
    totals = _by_class(values)
    return replace(
        outcome,
        auc=float((ranks @ values / totals[1] - (totals[1] + 1) / 2) / totals[0]),
        roc=_roc(runs, values),
        top_point=(_by_class(in_top) / totals).tolist(),
        bottom_point=(1 - _by_class(in_bottom) / totals).tolist(),
    )


def outcome_warnings(outcome: Outcome) -> list[Note]:
    """Warn of a ranking that is no better than chance, or that runs the wrong way round."""
    name, positive, z = outcome.target, outcome.positive, outcome.z
    p = math.erfc(abs(z) / math.sqrt(2))
    if p <= _ALPHA and z > 0:
        return []
    is_numeric = positive is None
    figure = (
        f"rank correlation {outcome.correlation:.2f}" if is_numeric else f"AUC {outcome.auc:.2f}"
    )
    figure += "" if outcome.group is None else f" within each {outcome.group!r}"
    if p > _ALPHA or outcome.model is not None:  # Out of fold, noise often scores below chance.
        evidence = f"{figure}, p = {p:.2f}" if p > _ALPHA else figure
        text = (
            f"The ranking predicts {name!r} no better than chance ({evidence}). Its rules "
            "describe the ranking, and may say nothing about the outcome."
        )
        return [Note(text, "no-better-than-chance", severity="warning", columns=[name])]
    rows = f"high {name!r}" if is_numeric else f"{name} = {positive}"
    other = "" if is_numeric else ", or give another `positive`"
    text = (
        f"The ranking runs the wrong way round: rows with {rows} gather at its bottom ({figure}, "
        f"{p_text(p)}). If that is not meant, swap `score` and `rank`{other}."
    )
    return [Note(text, "ranking-reversed", severity="warning", columns=[name])]


def centered_ranks(name: str) -> pl.Expr:
    """A column's mid-ranks inside each value of the column "group", less their mean."""
    return pl.col(name).rank().over("group") - (pl.len().over("group") + 1) / 2


def _comparable(groups: Integers, merit: NDArray[Any], values: Floats) -> pl.DataFrame:
    """The rows of the groups in which the outcome varies, group by group from the top down."""
    rows = pl.DataFrame({"group": groups, "merit": merit, "value": values})
    varies = (pl.col("value").min() < pl.col("value").max()).over("group")
    return rows.filter(varies).sort(rows.columns, descending=[False, True, True])


def _sums(rows: pl.DataFrame, outcome: pl.Expr) -> tuple[Floats, Floats, Floats, Floats]:
    """Each group's size, and its sums of a * b, a * a and b * b, for centred ranks and outcomes."""
    a, b = rows.select(a=centered_ranks("merit"), b=outcome).to_numpy().T
    group = rows["group"].rle_id().to_numpy()
    n, ab, aa, bb = (np.bincount(group, x) for x in (np.ones(len(a)), a * b, a * a, b * b))
    return n, ab, aa, bb  # type: ignore[return-value]


def _z(excess: float, half_step: float, variance: float) -> float:
    """With a continuity correction, since a few small groups allow only a few values."""
    return math.copysign(max(0, abs(excess) - half_step), excess) / math.sqrt(variance or 1)


def _by_correlations(outcome: Outcome, rows: pl.DataFrame) -> Outcome:
    """The mean of the groups' rank correlations, each weighted by its rows less one."""
    n, ab, aa, bb = _sums(rows, centered_ranks("value"))
    total = float(((n - 1) * ab / np.sqrt(np.where(aa, aa * bb, 1))).sum())
    z = _z(total, float((6 / (n * (n + 1))).max()), (n - 1)[aa > 0].sum())
    return replace(outcome, z=z, correlation=float(np.clip(total / (n - 1).sum(), -1, 1)))


def _by_pairs(outcome: Outcome, rows: pl.DataFrame) -> Outcome:
    """The AUC over the pairs of rows that share a group, and the sum of the Mann-Whitney tests."""
    n, excess, aa, hits = _sums(rows, pl.col("value"))
    pairs = hits * (n - hits)
    z = _z(float(excess.sum()), 0.5, (aa * pairs / (n * (n - 1))).sum())
    return replace(outcome, z=z, auc=float(0.5 + excess.sum() / pairs.sum()), roc=_mean_roc(rows))


def _mean_roc(rows: pl.DataFrame) -> list[list[float]]:
    """The groups' mean height at each false positive rate, weighted so that its area is the AUC."""
    hits, misses = pl.col("value").sum(), (1 - pl.col("value")).sum()
    runs = rows.group_by("group", "merit", maintain_order=True).agg(hits=hits, misses=misses)
    passed, total = pl.col("misses").cum_sum().over("group"), pl.col("misses").sum().over("group")
    rise, run, stop, width = runs.select("hits", "misses", a=passed, b=total).to_numpy().T
    rise = rise * width / (rise @ width)
    rates, places = np.unique([(stop - run) / width, stop / width], return_inverse=True)
    first, last = places.reshape(2, -1)
    slopes = np.where(run, rise * width / run.clip(1), 0)  # A run of ties rises evenly.
    slope = (np.bincount(first, slopes, len(rates)) - np.bincount(last, slopes)).cumsum()
    jumps = np.bincount(first, rise * (run == 0), len(rates))
    steps = np.column_stack([np.append(0, slope[:-1].clip(0) * np.diff(rates)), jumps])
    heights = steps.ravel().cumsum()
    curve = np.column_stack([rates.repeat(2), heights / heights[-1]])
    return _thinned(curve[np.append(True, np.diff(curve, axis=0).any(axis=1))])


def _mid_ranks(runs: Integers) -> Floats:
    """Ranks from 1 at the bottom, where the rows of a run share their mean rank."""
    lengths = np.bincount(runs)
    ranks: Floats = (len(runs) - lengths.cumsum() + (lengths + 1) / 2)[runs]
    return ranks


def _mean(values: Floats) -> float:
    """Summed in sorted order, so that the order of the rows changes no digit."""
    return float(np.sort(values).mean())


def _correlation(a: Floats, b: Floats) -> float:
    a, b = a - a.mean(), b - b.mean()
    spread = math.sqrt(_mean(a * a) * _mean(b * b))
    return min(1.0, max(-1.0, _mean(a * b) / spread)) if spread else 0.0


def _by_class(hits: Floats) -> Floats:
    return np.array([len(hits) - hits.sum(), hits.sum()])


def _roc(runs: Integers, hits: Floats) -> list[list[float]]:
    """A point after each run of ties."""
    steps = np.column_stack([np.bincount(runs, 1 - hits), np.bincount(runs, hits)])
    steps = steps[steps.any(axis=1)]
    return _thinned(np.vstack([[0, 0], steps.cumsum(axis=0)]) / _by_class(hits))


def _thinned(curve: Floats) -> list[list[float]]:
    """If there are many points, keep some that are evenly spread along the curve."""
    if len(curve) > _ROC_POINTS:
        marks = np.linspace(0, 2, _ROC_POINTS // 2)
        after = np.searchsorted(curve.sum(axis=1), marks)
        curve = curve[np.union1d(after, after[1:] - 1)]  # Both ends of a long tie are kept.
    points: list[list[float]] = curve.tolist()
    return points
