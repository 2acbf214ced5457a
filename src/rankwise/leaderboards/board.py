"""From the votes to the board: the strengths, how sure they are, and the tables."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import stdtrit

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.leaderboards.errors import Errors, find_errors
from rankwise.leaderboards.fitting import SIDE, Fit, fit_votes
from rankwise.leaderboards.misfit import misfit_notes
from rankwise.leaderboards.ranges import Margins
from rankwise.leaderboards.result import Leaderboard
from rankwise.rankings.connections import check_total
from rankwise.rankings.contests import Contests
from rankwise.reading.votes.read_votes import LabeledVotes

FEW_GROUPS = 10
_FEW_EFFECTIVE_GROUPS = 4  # Below this, a 95% interval is about twice as wide as with many.


def rank_labels(
    read: LabeledVotes,
    confidence: float,
    prior: float | str,
    side: bool | Literal["auto"],
    min_votes: float,
) -> Leaderboard:
    contests = observed = read.contests
    if read.is_survey:  # So neither the prior nor the table of wins depends on the weights' scale.
        observed = replace(contests, weights=np.sign(contests.weights))
        scale = observed.weights.sum() / (contests.weights.sum() or 1)
        contests = replace(contests, weights=contests.weights * scale)
    held, total = observed.tally[1], observed.weights.sum()
    check_total(total)
    fit = fit_votes(read, contests, prior, side)
    ranked, unranked_notes = _choose_ranked(held, min_votes, read.labels)
    is_survey = read.is_survey and total > 1
    errors = find_errors(fit.point, fit.contests, fit.priors, is_survey, ranked)
    notes = [*read.notes, *fit.notes, *unranked_notes, *_group_notes(errors, read.labels, ranked)]
    notes += misfit_notes(fit, errors, read.labels, is_survey)

    order = _best_first(fit.point.strengths, ranked)
    strengths = fit.point.strengths[order] - fit.point.strengths[order].mean()
    own, gaps, _ = errors.variances.of_ranked(order, fit.doubts).parts()
    margins = Margins.of(
        strengths,
        np.sqrt(own),
        np.sqrt(gaps),
        errors.freedom[order],
        fit.connections.islands[order],
        confidence,
        errors.gap_freedom[order],
    )
    low, high = margins.ranges(strengths)
    half = -stdtrit(margins.freedom, (1 - confidence) / 2) * margins.deviations
    columns = {
        "label": pl.Series(read.labels).gather(order),
        "position": np.arange(1, len(order) + 1),
        "position_low": low,
        "position_high": high,
        "strength": strengths,
        "strength_low": strengths - half,
        "strength_high": strengths + half,
        "n_rankings": _counts(held[order]),
    }
    if fit.names:
        places = np.zeros(len(ranked), np.int64)
        places[_best_first(fit.unadjusted, ranked)] = columns["position"]
        columns["position_unadjusted"] = places[order]
    if contests.are_rankings or read.mean_scores is not None:
        columns["mean_position"] = _mean_positions(contests)[order]
    if read.mean_scores is not None:
        columns["mean_score"] = read.mean_scores[order]
    table = pl.DataFrame(columns, nan_to_null=True)
    return Leaderboard(
        table=table,
        wins=_table_of_wins(contests, order, table["label"]),
        effects=_table_of_effects(fit, errors, confidence),
        notes=tuple(notes),
        confidence=confidence,
        prior=fit.connections.prior,
        n_rankings=_counts(np.array([total]))[0].item(),
        n_groups=min((one.n_groups for one in errors.groupings), default=None),
        is_pairs=contests.are_pairs,
        _margins=margins,
    )


def _choose_ranked(held: Floats, min_votes: float, labels: list[str]) -> tuple[Mask, list[Note]]:
    ranked = held >= min_votes
    if ranked.all():
        return ranked, []
    if ranked.sum() < 2:
        raise InputError(
            f"With `min_votes={min_votes:g}`, fewer than two labels are left. Give at most "
            f"{np.sort(held)[-2]:,.10g}."
        )
    few = [labels[j] for j in np.flatnonzero(~ranked)]
    text = (
        f"Not ranked, for having fewer than {min_votes:,g} votes: {listed(few)}. Those votes still "
        "count for the other labels."
    )
    return ranked, [Note(text, "labels-not-ranked")]


def _best_first(strengths: Floats, ranked: Mask) -> Integers:
    """The numbers of the ranked labels. Equal ones keep their order."""
    order = np.argsort(-(strengths - strengths.mean()).round(6), kind="stable")
    return order[ranked[order]]


def _mean_positions(contests: Contests) -> Floats:
    """A label's position is 1, plus each label that beats it, plus half of each that ties."""
    if not contests.are_rankings:  # Here, two labels that were both passed over do tie.
        contests = replace(contests, are_rankings=True)
    held, lost = contests.tally[1], contests.points_table().sum(axis=0)
    return np.asarray(1 + lost / np.where(held > 0, held, np.nan))


def _counts(weights: Floats) -> Floats | Integers:
    """As integers, if they all are."""
    are_whole = (weights == np.rint(weights)).all() and weights.max(initial=0) < 2**53
    return weights.astype(np.int64) if are_whole else weights


def _table_of_wins(contests: Contests, order: Integers, labels: pl.Series) -> pl.DataFrame:
    places = np.full(contests.n_labels, -1)
    places[order] = np.arange(len(order))
    i, j = (places[one] for one in contests.pairing[:2])
    results = contests.tally[0]
    met = (i >= 0) & (j >= 0) & results.any(axis=1)
    i, j, results = i[met], j[met], results[met]
    results[i > j] = results[i > j][:, [1, 0, 2]]
    pairs, slots = np.unique(np.minimum(i, j) * len(order) + np.maximum(i, j), return_inverse=True)
    won, lost, tied = _counts(np.array([np.bincount(slots, one, len(pairs)) for one in results.T]))
    label, other = map(labels.gather, np.divmod(pairs, len(order)))
    return pl.DataFrame({"label": label, "other": other, "wins": won, "losses": lost, "ties": tied})


def _table_of_effects(fit: Fit, errors: Errors, confidence: float) -> pl.DataFrame:
    effects = fit.point.effects
    half = -stdtrit(errors.effects_freedom, (1 - confidence) / 2) * errors.variances.effects**0.5
    names = pl.Series(fit.names, dtype=pl.String)
    table = pl.DataFrame(
        {"name": names, "effect": effects, "low": effects - half, "high": effects + half}
    )
    return table.sort(pl.col("name") != SIDE, maintain_order=True)


def _group_notes(errors: Errors, labels: list[str], ranked: Mask) -> list[Note]:
    if not errors.groupings:
        return []
    notes, n_groups = [], min(one.n_groups for one in errors.groupings)
    held_by = np.min([one.held_by for one in errors.groupings], axis=0)
    effective = np.min([one.effective for one in errors.groupings], axis=0)
    is_concentrated = ranked & (held_by > 1) & (effective < _FEW_EFFECTIVE_GROUPS)
    fewest_first = np.argsort(effective, kind="stable")
    if n_groups < FEW_GROUPS:
        text = (
            f"There are only {n_groups} groups, so the intervals are wide. More groups "
            "narrow them far more than more votes in the same groups do."
        )
        notes.append(Note(text, "few-vote-groups"))
    elif concentrated := [labels[j] for j in fewest_first[is_concentrated[fewest_first]]]:
        text = (
            "These labels have most of their votes in a few groups, so their intervals are wide "
            f"however many votes they have: {listed(concentrated, most=20)}."
        )
        notes.append(Note(text, "labels-in-few-groups"))
    if alone := [labels[j] for j in np.flatnonzero(ranked & (held_by == 1))]:
        text = (
            f"These labels have votes in only one group: {listed(alone)}. How they vary between "
            "groups is unknown, so their intervals are a wide guess."
        )
        notes.append(Note(text, "labels-in-one-group", severity="warning"))
    return notes
