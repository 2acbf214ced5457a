"""The outcome that a ranking should foretell, and how well it does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.wording import counted, listed, value_text
from rankwise.report.content import Outcome

_YES = {"yes", "y", "t", "positive", "pos", "+", 1}
_NO = {"no", "n", "f", "negative", "neg", "-", "none", 0, -1}
_ALPHA = 0.05
_ROC_POINTS = 200


@dataclass(frozen=True)
class Target:
    name: str
    positive: str | None  # As text. None for a numeric target.
    values: Floats  # One a row: 1 or 0, or the number. NaN where missing.
    notes: tuple[str, ...]


def read_target(column: pl.Series, positive: Any) -> Target:
    """Read an outcome: `positive` against the rest, one of two values, or else a number."""
    name, column = column.name, _cleaned(column)
    tally = column.drop_nulls().alias("value").value_counts().sort("value")
    values = tally["value"].to_list()
    if len(values) < 2:
        held = f"only {listed(values)}" if values else "no value"
        raise InputError(f"The target {name!r} holds {held}. Give a `target` that varies.")

    notes = []
    if column.has_nulls():
        notes.append(
            f"{name!r} is missing in {counted(column.null_count(), 'row')}. Such rows are ranked, "
            "but play no part in training or in judging the ranking."
        )
    if positive is not None:
        chosen = [values[place] for place in find_value(positive, values)]
        if not 0 < len(chosen) < len(values):
            fault = "every" if chosen else "no"
            raise InputError(
                f"`positive={positive!r}` matches {fault} value of {name!r}. "
                f"Choose from {listed(values, most=20)}."
            )
    elif len(values) == 2:
        place, guess = _by_convention(values, tally["count"].to_list())
        chosen = [values[place]]
        if guess:
            notes.append(
                f"{name} = {value_text(values[place])} is taken as the outcome to rank first, "
                f"as it is {guess}. "
                f"For the other, give `positive={value_text(values[1 - place])!r}`."
            )
    elif column.dtype.is_numeric():
        return Target(name, None, _finite(column), tuple(notes))
    else:
        raise InputError(
            f"The target {name!r} has {len(values):,} values: {listed(values, most=20)}. "
            "Name the one to rank first with `positive`."
        )
    return Target(name, value_text(chosen[0]), _hits(column, chosen), tuple(notes))


def outcomes(column: pl.Series, positive: str | None) -> Floats:
    """The `values` of a `Target`, on other rows than it was read from."""
    column = _cleaned(column)
    if positive is None:
        return _finite(column)
    values = column.drop_nulls().unique().to_list()
    return _hits(column, [values[place] for place in find_value(positive, values)])


def _hits(column: pl.Series, chosen: list[Any]) -> Floats:
    return column.is_in(pl.Series(chosen, dtype=column.dtype).implode()).cast(pl.Float64).to_numpy()


def find_value(wanted: Any, values: Sequence[Any]) -> list[int]:
    """The places of `wanted` among `values`, whatever its letter case, and as text or a number."""
    key = _key(wanted)
    found = [place for place, value in enumerate(values) if _key(value) == key]
    if len(found) == len(values):  # Only their spelling tells them apart.
        return [
            place for place in found if value_text(values[place]) == value_text(wanted)
        ] or found
    return found


def _key(value: Any) -> str | float:
    text = value_text(value).strip().casefold()
    try:
        return float({"true": "1", "false": "0", "nan": ""}.get(text, text))
    except ValueError:
        return text


def _cleaned(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype.is_object():
        raise InputError(f"`target` needs one plain value a row, which {column.name!r} lacks.")
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column
    return column.cast(pl.String).str.strip_chars().replace("", None)


def _finite(column: pl.Series) -> Floats:
    values: Floats = column.cast(pl.Float64).to_numpy()
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"The target {column.name!r} is infinite in row {infinite.argmax() + 1:,}. "
            "Give a finite number, or leave a gap."
        )
    return values


def _by_convention(values: list[Any], counts: list[int]) -> tuple[int, str | None]:
    """Which of two values is the positive one, and the reason if that is a guess."""
    keys = [_key(value) for value in values]
    for place in (1, 0):
        if keys[place] in _YES and keys[1 - place] in _NO:
            return place, None
    if all(isinstance(key, float) for key in keys):
        return int(float(keys[1]) > float(keys[0])), "the higher"
    for place in (1, 0):
        if keys[place] in _YES or keys[1 - place] in _NO:
            return place, "the one that sounds like a yes"
    if counts[0] == counts[1]:
        return 1, "the later in the alphabet"
    return int(counts[1] < counts[0]), "the rarer"


def judge(
    target: Target,
    merit: NDArray[Any],
    top: NDArray[np.intp],
    bottom: NDArray[np.intp],
    model: str | None,
) -> tuple[Outcome, list[str]]:
    """Judge a ranking on the rows that have both a `merit` (high is the top) and an outcome.

    Under chance, r * sqrt(n - 1) is standard normal, where r is the correlation of the mid-ranks.
    For two outcomes that is the Mann-Whitney test, corrected for ties.
    """
    known = ~np.isnan(merit) & ~np.isnan(target.values)
    values = target.values[known]
    if len(values) == 0 or values.min() == values.max():
        raise InputError(
            f"The target {target.name!r} does not vary among the ranked rows, so it cannot judge "
            "the ranking. Give another `target`, or none."
        )
    ranks = _mid_ranks(merit[known])
    correlation = _correlation(ranks, _mid_ranks(values))
    in_top, in_bottom = (target.values[end[known[end]]] for end in (top, bottom))
    outcome = Outcome(
        target=target.name,
        positive=target.positive,
        model=model,
        auc=None,
        correlation=None,
        overall=_mean(values),
        top=_mean(in_top) if len(in_top) else None,
        bottom=_mean(in_bottom) if len(in_bottom) else None,
        roc=[],
        top_point=None,
        bottom_point=None,
    )
    if target.positive is None:
        outcome["correlation"] = correlation
        figure = f"rank correlation {correlation:.2f}"
    else:
        totals = _by_class(values)
        outcome["auc"] = float((ranks @ values / totals[1] - (totals[1] + 1) / 2) / totals[0])
        outcome["roc"] = _roc(ranks, values)
        outcome["top_point"] = (_by_class(in_top) / totals).tolist()
        outcome["bottom_point"] = (1 - _by_class(in_bottom) / totals).tolist()
        figure = f"AUC {outcome['auc']:.2f}"
    return outcome, _warnings(outcome, figure, correlation * math.sqrt(len(values) - 1))


def _warnings(outcome: Outcome, figure: str, z: float) -> list[str]:
    p = math.erfc(abs(z) / math.sqrt(2))
    name, positive = outcome["target"], outcome["positive"]
    if p <= _ALPHA and z > 0:
        return []
    if p > _ALPHA or outcome["model"] is not None:  # Out of fold, noise often scores below chance.
        evidence = f"{figure}, p = {p:.2f}" if p > _ALPHA else figure
        return [
            f"The ranking foretells {name!r} no better than chance ({evidence}). Its rules "
            "describe the ranking, and may say nothing about the outcome."
        ]
    rows = f"high {name!r}" if positive is None else f"{name} = {positive}"
    other = "" if positive is None else ", or give another `positive`"
    return [
        f"The ranking runs the wrong way round: rows with {rows} gather at its bottom ({figure}). "
        f"If that is not meant, swap `score` and `rank`{other}."
    ]


def _mid_ranks(values: NDArray[Any]) -> Floats:
    """Ranks from 1, where tied values share their mean rank."""
    ranks: Floats = pl.Series(values).rank("average").to_numpy()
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


def _roc(ranks: Floats, hits: Floats) -> list[list[float]]:
    """A point after each run of ties, thinned evenly along the curve when there are many."""
    _, runs = np.unique(-ranks, return_inverse=True)
    steps = np.column_stack([np.bincount(runs, 1 - hits), np.bincount(runs, hits)])
    curve = np.vstack([[0, 0], steps.cumsum(axis=0)]) / _by_class(hits)
    if len(curve) > _ROC_POINTS:
        marks = np.linspace(0, 2, _ROC_POINTS // 2)
        after = np.searchsorted(curve.sum(axis=1), marks)
        curve = curve[np.union1d(after, after[1:] - 1)]  # Both ends of a long tie are kept.
    points: list[list[float]] = curve.tolist()
    return points
