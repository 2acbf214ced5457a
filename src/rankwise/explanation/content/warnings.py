"""Notes that catch the usual mistakes."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from rankwise.core.wording import listed
from rankwise.explanation.binning.attributes import Attribute
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.search.significance import Test
from rankwise.reading.cells.ranks import AS_RANKS

_DISGUISED = 0.95  # A correlation of ranks.
_APART = 0.8  # The gap between the ends' coverages below which a column cannot be the score.


def disguises(
    attributes: list[Attribute], column: Callable[[str], pl.Series], values: pl.Series
) -> list[str]:
    """Flag the attributes whose `column` says the same as the ranking's `values`."""
    ranks = values.rank().alias("rank")
    found = []
    for attribute in filter(_parts_the_ends, attributes):
        pair = pl.DataFrame([ranks, column(attribute.name).alias("column")])
        pair = pair.with_columns(pl.selectors.float().fill_nan(None)).drop_nulls()
        if attribute.categories is None:
            guess = pl.col("column").rank()
        elif attribute.n_values**2 <= pair.height:  # Few enough not to fit anything.
            guess = pl.col("rank").mean().over("column")
        else:
            continue
        if (
            pair.height > 4
            and abs(pair.select(pl.corr(guess, pl.col("rank").rank())).item()) >= _DISGUISED
        ):
            found.append(attribute.name)
    if not found:
        return []
    return [
        f"The score in disguise? {listed(found)} almost {'copies' if len(found) == 1 else 'copy'} "
        f"the ranking (a correlation of at least {_DISGUISED}). If derived from it, rules on "
        "that explain nothing: leave it out with `exclude`."
    ]


def _parts_the_ends(attribute: Attribute) -> bool:
    shares = np.diff(attribute.below) / attribute.below[:, -1:].clip(1)
    gaps = shares[0] - shares[1]
    if attribute.categories is None:
        return (
            bool(np.abs(gaps.cumsum()).max(initial=0) >= _APART) or not attribute.below[:, -1].all()
        )
    return bool(gaps.clip(0).sum() >= _APART)


def upside_down(ranking: Ranking, notes: Iterable[str]) -> list[str]:
    """Say when the reader's `notes` show the score to be a column of published ranks."""
    start, name = AS_RANKS.partition("{}")[0], repr(ranking.column)
    if ranking.kind != "score" or not any(n.startswith(start) and name in n for n in notes):
        return []
    return [
        f"Upside down? {name} holds ranks, but as the `score` its highest number is the top. "
        "To put rank 1 at the top, give it as `rank`."
    ]


def chance(test: Test, alpha: float, n_significant: int, n_rules: int) -> list[str]:
    """Say when the ends are too small to show anything, or when nothing stands out."""
    top, bottom = test.contrast.sizes.sum(axis=1).tolist()
    if test.p_adjusted_of(0.85, 0.15) > alpha:
        return [
            f"Ends of {top:,} and {bottom:,} rows are too small to tell most rules from chance. "
            "Raise `top` and `bottom`, or describe the rows with fewer `columns`."
        ]
    if n_significant:
        return []
    listing = " Those that pass the thresholds may well be accidents." if n_rules else ""
    return [
        f"No rule is significant at `alpha={alpha}`: chance alone often gives as much.{listing}"
    ]
