"""`leaderboard`: read the votes, fit the strengths, and find how sure each position is."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.notes import Note
from rankwise.core.options import check_aligned, is_number
from rankwise.core.wording import listed
from rankwise.leaderboards.intervals import Grouping, find_errors, find_intervals
from rankwise.leaderboards.misfit import cycle_notes, side_notes
from rankwise.leaderboards.result import Leaderboard
from rankwise.rankings.plackett_luce.fitting import check_prior, fit_votes, thread_pools
from rankwise.rankings.votes import Votes
from rankwise.reading.rankings.options import RankingOptions, split_names
from rankwise.reading.votes.read_votes import LabeledVotes, VoteOptions, read_votes

FEW_GROUPS = 10
_FEW_EFFECTIVE_GROUPS = 4  # Below this, a 95% interval is about twice as wide as with many.


def leaderboard(
    data: Any,
    *,
    pairs: str | Iterable[str] | None = None,
    group: Any = None,
    confidence: float = 0.95,
    prior: float | Literal["auto"] = "auto",
    weight: Any = None,
    weight_kind: Literal["counts", "survey"] | None = None,
    outcomes: Mapping[Any, str] | str | None = None,
    winner: Literal["label", "side"] | None = None,
    labels: str | Iterable[str] | None = None,
    ranking: str | None = None,
    choices: str | Iterable[str] | None = None,
    long: str | Iterable[str] | None = None,
    labels_in: str | Iterable[str] | None = None,
    unlisted: Literal["unknown", "last"] | None = None,
    best: Literal["low", "high"] | None = None,
    zero: Literal["first", "unlisted"] | None = None,
    joined: Literal["tie", "label"] | None = None,
    status: str | None = None,
    id: str | None = None,
    exclude: str | Iterable[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    all_rows: bool = False,
) -> Leaderboard:
    """Rank labels by votes, and give each the range of positions that the votes allow.

    The strengths are those of `PlackettLuce`, which on pairs is the Bradley-Terry model.

    Args:
        data: A file or a frame of votes or rankings, `Rankings`, or a rank matrix.
        pairs: The columns of the left label, the right label and the result, which is a label or
            a code such as 1/X/2. Or those of the winner and the loser. Or the two labels and a
            number for each, of which the higher wins unless `best` is "low". Columns with the
            usual names are found without this option.
        group: The column whose equal values mark votes that are not independent, such as those on
            one prompt or by one voter. Or a value for each row.
        confidence: The level of the intervals, each of which is about one label.
        prior: Each label gets this many wins, and as many losses, against an imaginary average
            label. "auto" is 0 if the strengths are then finite, and else 0.5.
        weight: The column that says how much each row counts. Or a number for each row.
        weight_kind: "counts" if a row stands for that many votes, or "survey" if it is one answer.
            Unequal whole numbers need it, unless their name or the file's format says "counts".
        outcomes: What each result means: "left", "right", "tie" or "skip". It is a dict, or text
            such as "H=left,D=tie,A=right". The usual codes are read without it.
        winner: Whether the winners are labels or sides, if a label is called "a" or "left".
        labels: As for `read_rankings`. With a rank matrix, the names of its columns, which are
            "L1", "L2" and so on by default.
        ranking, choices, long, labels_in, unlisted, best, zero, joined, status, id, exclude: As
            for `read_rankings`.
        encoding, separator, decimal, date_order, sheet, header, all_rows: As for `read_table`.

    Raises:
        InputError: If the votes cannot be read, or `prior` is 0 and a strength would be infinite.

    Examples:
        >>> import polars as pl, rankwise
        >>> votes = pl.DataFrame({
        ...     "winner": ["tea", "coffee", "coffee", "juice", "tea", "juice"],
        ...     "loser": ["coffee", "tea", "juice", "coffee", "juice", "tea"],
        ...     "votes": [22, 18, 30, 10, 31, 9],
        ... })
        >>> board = rankwise.leaderboard(votes, pairs=("winner", "loser"), weight="votes")
        >>> board.table.select("label", "position_low", "position_high").rows()
        [('tea', 1, 2), ('coffee', 1, 2), ('juice', 3, 3)]
    """
    check_polars_works()
    check_prior(prior)
    check_aligned(data, weight=weight, group=group)
    if not (is_number(confidence, Real) and 0 < confidence < 1):
        raise InputError(
            f"`confidence` takes a share between 0 and 1, such as 0.95, not {confidence!r}."
        )
    rankings = RankingOptions(
        labels=split_names(labels),
        ranking=ranking,
        choices=split_names(choices),
        long=split_names(long),
        labels_in=labels_in,
        unlisted=unlisted,
        best=best,
        zero=zero,
        joined=joined,
        status=status,
        id=id,
        exclude=exclude,
    )
    file = {
        "encoding": encoding,
        "separator": separator,
        "decimal": decimal,
        "date_order": date_order,
        "sheet": sheet,
        "header": header,
        "all_rows": all_rows or None,
    }
    given = {name: value for name, value in file.items() if value is not None}
    options = VoteOptions(
        split_names(pairs), winner, outcomes, weight, weight_kind, group, rankings, given
    )
    read = read_votes(data, options)
    with thread_pools().limit(limits=1):
        return _rank(read, float(confidence), prior)


def _rank(read: LabeledVotes, confidence: float, prior: float | str) -> Leaderboard:
    votes, observed, labels = read.votes, read.votes, read.labels
    if read.is_survey:
        observed = votes.reweighted(np.sign)
        votes = _with_mean_weight_one(votes, observed.total)
    fit = fit_votes(votes, labels, prior)
    strengths = fit.maximum.strengths
    errors = find_errors(votes, fit, read.is_survey and observed.total > 1)
    grouping = None if votes.pairs.groups is None else errors.grouping
    intervals = find_intervals(strengths, errors, fit.islands, confidence)
    notes = [*read.notes, *fit.notes, *_group_notes(grouping, labels)]
    if read.has_sides:
        notes += side_notes(votes, strengths, errors)
    notes += cycle_notes(votes, labels, fit, errors)

    order = np.argsort(-strengths.round(10), kind="stable")  # Equal ones keep the labels' order.
    table = pl.DataFrame(
        {
            "label": pl.Series(labels).gather(order),
            "position": np.arange(1, len(order) + 1),
            "position_low": intervals.position_low[order],
            "position_high": intervals.position_high[order],
            "strength": strengths[order],
            "strength_low": (strengths - intervals.margins)[order],
            "strength_high": (strengths + intervals.margins)[order],
            "n_rankings": _counts(observed.n_rankings[order]),
        }
    )
    return Leaderboard(
        table=table,
        wins=_table_of_wins(votes, order, table["label"]),
        notes=tuple(notes),
        confidence=confidence,
        prior=fit.prior,
        n_rankings=_counts(np.array([observed.total]))[0].item(),
        n_groups=grouping.n_groups if grouping else None,
        is_pairs=not len(votes.orders.weights),
    )


def _with_mean_weight_one(votes: Votes, n_rows: float) -> Votes:
    """So neither the prior nor the table of wins depends on the scale of survey weights."""
    return votes.reweighted(lambda weights: weights / (votes.total or 1) * n_rows)


def _counts(weights: Floats) -> Floats | Integers:
    """As integers, if they all are."""
    are_whole = (weights == np.rint(weights)).all() and weights.max(initial=0) < 2**53
    return weights.astype(np.int64) if are_whole else weights


def _table_of_wins(votes: Votes, order: Integers, labels: pl.Series) -> pl.DataFrame:
    wins, ties = (counts[np.ix_(order, order)] for counts in (votes.wins, votes.ties))
    i, j = np.nonzero(np.triu(wins + wins.T + ties))
    won, lost, tied = _counts(np.stack([wins[i, j], wins[j, i], ties[i, j]]))
    return pl.DataFrame(
        {
            "label": labels.gather(i),
            "other": labels.gather(j),
            "wins": won,
            "losses": lost,
            "ties": tied,
        }
    )


def _group_notes(grouping: Grouping | None, labels: list[str]) -> list[Note]:
    if grouping is None:
        return []
    notes = []
    is_concentrated = (grouping.held_by > 1) & (grouping.effective < _FEW_EFFECTIVE_GROUPS)
    fewest_first = np.argsort(grouping.effective, kind="stable")
    if grouping.n_groups < FEW_GROUPS:
        text = (
            f"There are only {grouping.n_groups} groups, so the intervals are wide. More groups "
            "narrow them far more than more votes in the same groups do."
        )
        notes.append(Note(text, "few-vote-groups"))
    elif concentrated := [labels[j] for j in fewest_first if is_concentrated[j]]:
        text = (
            "These labels have most of their votes in a few groups, so their intervals are wide "
            f"however many votes they have: {listed(concentrated, most=20)}."
        )
        notes.append(Note(text, "labels-in-few-groups"))
    if alone := [labels[j] for j in np.flatnonzero(grouping.held_by == 1)]:
        text = (
            f"These labels have votes in only one group: {listed(alone)}. How they vary between "
            "groups is unknown, so their intervals are a wide guess."
        )
        notes.append(Note(text, "labels-in-one-group", severity="warning"))
    return notes
