"""How many rows to act on: the outcome among the first rows, and what acting on them earns."""

import math
from dataclasses import asdict
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.options import is_number
from rankwise.core.wording import amount, counted, percent
from rankwise.explanation.ends.outcome import Outcome

_TAIL = 0.025
_FEWEST_FOR_A_MEAN = 20  # With fewer skewed amounts, the interval misses far too often.


def gains_table(outcome: Outcome | None, value: Any = None, cost: Any = None) -> pl.DataFrame:
    """A row for each cut. Its rate is that of the known outcomes, and stands for the open ones."""
    if outcome is None:
        raise InputError("`gains` needs an outcome to count. Name its column with `target`.")
    if not outcome.curve:
        raise InputError("This file is too old to hold `gains`. Explain the table again.")
    points = pl.DataFrame(map(asdict, outcome.curve))
    points = points.with_columns(rate=pl.col("total") / pl.col("n_known"))  # NaN if all are open.
    n_rows, n_known, total = (points[name].to_numpy() for name in ("n_rows", "n_known", "total"))
    rates = points["rate"].to_numpy()
    whole = total[-1] if total[-1] > 0 else math.nan  # A share of a loss would mislead.
    interval = partial(_interval_of_mean if outcome.positive is None else _interval_of_rate, points)
    low, high = interval(_TAIL)
    columns = {
        "n_rows": n_rows,
        "share": n_rows / n_rows[-1],
        "outcome_rate": rates,
        "low": low,
        "high": high,
        "lift": rates / (whole / n_known[-1]),
        "captured": total / whole,
    }
    if n_known[-1] < n_rows[-1]:
        columns["n_open"] = n_rows - n_known
    table = pl.DataFrame(columns, nan_to_null=True)
    if value is None and cost is None:
        return table
    # The best cut is also likely to be a lucky one, so profit's intervals hold for all at once.
    return _priced(table, interval(_TAIL / len(table)), value, cost)


def gains_advice(table: pl.DataFrame) -> str:
    """The best row of a priced table, in words."""
    best = table.row(by_predicate=pl.col("best"), named=True)
    if not best["n_rows"]:
        return "Act on nobody: no cut earns more than it costs."
    text = (
        f"Acting on the first {counted(best['n_rows'], 'row')} ({percent(best['share'])}) earns "
        f"the most: {amount(best['profit'])}"
    )
    if best["profit_low"] is not None:
        text += f" (probably {amount(best['profit_low'])} to {amount(best['profit_high'])})"
    if "n_open" in best:
        text += f", of which {amount(best['profit_open'])} from "
        text += counted(best["n_open"], "open row")
    if best["profit_low"] is None or best["profit_low"] <= 0:
        return f"{text}. That may be luck, as it is the best of many cuts: acting may not pay."
    return f"{text}."


def _priced(
    table: pl.DataFrame, interval: tuple[Floats, Floats], value: Any, cost: Any
) -> pl.DataFrame:
    if value is None or cost is None:
        raise InputError(
            "Give both `value`, which is what acting earns for each unit of the outcome, and "
            "`cost`, which is what it costs for each row."
        )
    if not is_number(value, Real) or not 0 < value < math.inf:
        raise InputError(f"`value` takes a number above 0, not {value!r}.")
    if not is_number(cost, Real) or not 0 <= cost < math.inf:
        raise InputError(f"`cost` takes a number of 0 or more, not {cost!r}.")

    def profit(rate: pl.Expr, rows: str = "n_rows") -> pl.Expr:
        earned = pl.col(rows) * rate * float(value)
        return (earned - pl.col(rows) * float(cost)).round_sig_figs(12).round(9)

    rate = pl.col("outcome_rate")
    low, high = (pl.lit(pl.Series(bound, nan_to_null=True)) for bound in interval)
    table = table.with_columns(
        profit=profit(rate),
        profit_low=profit(low),
        profit_high=profit(high),
        **({"profit_open": profit(rate, "n_open")} if "n_open" in table else {}),
    )
    if not (table["profit"] > 0).any():
        rates = ("outcome_rate", "low", "high", "lift")
        nobody = {name: [None if name in rates else 0] for name in table.columns}
        table = pl.concat([pl.DataFrame(nobody, table.schema), table])
    return table.with_columns(best=pl.int_range(pl.len()) == pl.col("profit").arg_max())


def _interval_of_rate(points: pl.DataFrame, tail: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's, which covers also for a few rows, and for a rate near 0 or 1."""
    from scipy.special import betaincinv  # Slow to import, and `rules` never needs it.

    n = points["n_independent"].to_numpy()
    hits = points["rate"].to_numpy() * n
    low = np.where(hits == 0, 0, betaincinv(hits, n - hits + 1, tail))
    return low, np.where(hits == n, 1, betaincinv(hits + 1, n - hits, 1 - tail))


def _interval_of_mean(points: pl.DataFrame, tail: float) -> tuple[Floats, Floats]:
    """Student's, with the side of the long tail widened by Johnson's (1978) term for skewness."""
    from scipy.special import stdtrit

    n, variance = points["n_independent"].to_numpy(), points["variance"].to_numpy()
    n = np.where((n >= _FEWEST_FOR_A_MEAN) & (variance > 0), n, np.nan)
    mean = points["rate"].to_numpy()
    error, t = np.sqrt(variance / (n - 1)), stdtrit(n - 1, 1 - tail)
    shift = points["skewness"].to_numpy() * (2 * t**2 + 1) / (6 * np.sqrt(n))
    return mean - (t - shift.clip(max=0)) * error, mean + (t + shift.clip(min=0)) * error
