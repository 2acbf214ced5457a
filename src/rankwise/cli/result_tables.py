"""Lay out predicted rankings and a consensus as the rows and columns that commands print."""

from itertools import count, zip_longest
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.notes import Note
from rankwise.rankings.matrix import format_orders


def consensus_rows(found: Any, positions: pl.DataFrame, weights: Any) -> list[dict[str, Any]]:
    """One row for each label, in the order of the consensus.

    `before_next` is the weighted share of the rankings that put this label before the next one,
    among those that order the two.
    """
    Y, order = positions.to_numpy(), found.ranking.argsort().tolist()
    held = [int(n) if n.is_integer() and n < 2**53 else n for n in found.n_rankings.tolist()]

    def share_before(i: int, j: int) -> float | None:
        wins, losses = weights @ (Y[:, i] < Y[:, j]), weights @ (Y[:, i] > Y[:, j])
        return float(wins / (wins + losses)) if wins + losses else None

    return [
        {
            "position": position,
            "label": positions.columns[i],
            "before_next": None if j is None else share_before(i, j),
            "n_rankings": held[i],
        }
        for position, (i, j) in enumerate(zip_longest(order, order[1:]), 1)
    ]


def prediction_columns(
    labels: list[str], positions: Any, tiers: Any, reliability: Any, scores: Any = None
) -> dict[str, Any]:
    """The order, each label's position, the tiers, the reliability and any scores, by column name.

    If a label has the name of another column, such as "order", the label keeps the name.
    """
    columns = {
        _unused("order", labels): format_orders(positions, labels),
        **dict(zip(labels, positions.T, strict=True)),
        _unused("tiers", labels): format_orders(tiers, labels),
        _unused("reliability", labels): reliability.round(3) + 0.0,  # Never -0.0.
    }
    for label, values in [] if scores is None else zip(labels, scores.T, strict=True):
        name = f"score_{label}"
        while name in columns:
            name += "_"
        columns[name] = pl.Series(values).round_sig_figs(9)
    return columns


def shortlist_columns(labels: list[str], chances: Any, listed: Any) -> dict[str, Any]:
    """The most probable best label, its probability, and the shortlist in order of probability."""
    places = (-chances).argsort(axis=1, kind="stable").argsort(axis=1)
    return {
        _unused("best", labels): [labels[j] for j in chances.argmax(axis=1)],
        _unused("best_probability", labels): chances.max(axis=1).round(3),
        _unused("shortlist", labels): format_orders(np.where(listed, places + 1, np.nan), labels),
    }


def choice_column(labels: list[str], chosen: list[str]) -> dict[str, Any]:
    """The label to use under a budget."""
    return {_unused("choice", labels): chosen}


def _unused(name: str, labels: list[str]) -> str:
    return _unused(name + "_", labels) if name in labels else name


def with_prefix(columns: dict[str, Any], taken: list[str]) -> tuple[pl.DataFrame, list[Note]]:
    """Start each name with `predicted_`, or `predicted2_` and so on if a name is `taken`."""
    prefixes = (f"predicted{n if n > 1 else ''}_" for n in count(1))
    used = {name.casefold() for name in taken}
    prefix = next(p for p in prefixes if used.isdisjoint((p + name).casefold() for name in columns))
    frame = pl.DataFrame({prefix + name: values for name, values in columns.items()})
    if prefix == "predicted_":
        return frame, []
    message = f"The file already has predictions, so the new columns start with {prefix!r}."
    return frame, [Note(message, "predictions-renamed")]
