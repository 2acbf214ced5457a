"""Fit the model to the votes: choose the prior, and decide whether a side is favoured."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, ndtri

from rankwise.core.arrays import Floats, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import percent
from rankwise.leaderboards.errors import effect_variances, find_errors, with_squared_weights
from rankwise.leaderboards.model import Point, check_effects, evaluate, find_confounded, maximize
from rankwise.rankings.connections import Connections, choose_prior
from rankwise.rankings.contests import Contests
from rankwise.reading.votes.read_votes import LabeledVotes

SIDE = "side"
SIDE_LEVEL = 0.01  # Of the test for a favoured side. To correct for none does little harm.
MIN_GAP = 0.01  # With many votes, a smaller gap between two shares of wins is real but harmless.
_MANY_GROUPS = 30
_LARGE_ADVANTAGE = 0.3  # About that of home ground.
_FULL_PRIORS = 20  # The well-connected labels share at most this many.


@dataclass(frozen=True)
class Fit:
    point: Point  # The maximum. It is of the summed contests, where those will do.
    names: tuple[str, ...]  # Of its effects.
    contests: Contests  # Each row's own, with a covariate for each effect.
    unadjusted: Floats  # The strengths without any effect.
    # How far each strength may be off through a favoured side that is too slight to be found. It
    # is about 0 for a label that takes both sides equally often.
    doubts: Floats
    connections: Connections
    priors: Floats  # What each label got of their prior.
    notes: tuple[Note, ...]


def fit_votes(
    read: LabeledVotes, contests: Contests, prior: float | str, side: bool | Literal["auto"]
) -> Fit:
    found = choose_prior(contests.points_table(), read.labels, prior)
    priors = np.full(contests.n_labels, found.prior)
    if prior == "auto":
        # The well-connected labels need no prior. If each of very many had one, together they
        # would pull whole clusters to the mean, against the few votes that join those.
        is_main = found.parts == np.bincount(found.parts).argmax()
        priors[is_main] *= min(1, _FULL_PRIORS / np.count_nonzero(is_main))
    summed, names = contests.summed(), read.adjusted
    point = plain = maximize(evaluate(summed, priors, np.zeros(len(priors)), np.empty(0)), priors)

    sided = read.sided if side else None
    if side is True and sided is None:
        raise InputError(
            "`side=True` needs votes with a left and a right side. Name both and the result in "
            "`pairs`, or drop the option."
        )
    if sided is not None:
        # Where it can, this works on the summed votes, which keep their sides.
        is_summed = not (names or read.is_survey) and sided.all()
        tried = _with_side(summed, True) if is_summed else _with_side(contests, sided)
        point = evaluate(tried, priors, plain.strengths, np.zeros(len(names) + 1))
    elif names:
        point = evaluate(contests, priors, plain.strengths, np.zeros(len(names)))
    check_effects(point, (*names, SIDE) if side is True else names)
    point = maximize(point, priors, names) if names else point

    notes, doubts = list(found.notes), np.zeros(len(priors))
    if sided is not None:
        is_favoured = side is True
        if not is_favoured:
            is_favoured, doubts = _test_side(point, contests, priors, read, notes)
        if is_favoured:
            names = (*names, SIDE)
            contests = _with_side(contests, sided) if is_summed else point.contests
            point = maximize(point, priors, names)
            notes += [] if side is True else [_side_note(point.effects[-1])]
        else:
            point = point.without_last_effect(contests) if names else plain
    return Fit(point, names, contests, plain.strengths, doubts, found, priors, tuple(notes))


def _with_side(pairs: Contests, sided: Mask | bool) -> Contests:
    covariates = np.empty((len(pairs.weights), pairs.covariates.shape[1] + 1))
    covariates[:, :-1], covariates[:, -1] = pairs.covariates, sided
    return pairs.with_covariates(covariates)


def _test_side(
    point: Point, contests: Contests, priors: Floats, read: LabeledVotes, notes: list[Note]
) -> tuple[bool, Floats]:
    """The score test, at the maximum without the side: its verdict, and `Fit.doubts`.

    It ignores groups if they are few, as it would then miss a bias that decides the order. If one
    side never wins, the table lists winners and losers, and has no sides.
    """
    pairs, names, no_doubts = point.contests, (*read.adjusted, SIDE), np.zeros(len(priors))
    shares = pairs.points[::2][(pairs.covariates[:, -1] > 0) & (pairs.weights > 0)]
    if not (shares > 0).any() or not (shares < 1).any():
        return False, no_doubts
    # How the other effects, and so the strengths, would move with one unit of the side's.
    others = np.linalg.solve(point.on_effects[:-1, :-1], point.on_effects[:-1, -1])
    moves = point.absorbed @ np.append(-others, 1)
    if find_confounded(point, names):
        if len(moves) == 2 or np.ptp(moves) < MIN_GAP:  # Two labels may just be listed in order.
            return False, no_doubts
        text = (
            "The labels keep to their sides, so a favoured side cannot be told from their "
            "strengths. The intervals allow for a modest one, but a large one could decide the "
            "order. Add votes with the sides swapped. If the sides mean nothing, give `side=False`."
        )
        notes.append(Note(text, "side-unknown", severity="warning"))
        return False, _LARGE_ADVANTAGE * moves
    advantage = abs(point.newton_step(len(names))[1][-1])
    meat = with_squared_weights(point, pairs, priors) if read.is_survey else point
    variance, limit = effect_variances(point, meat)[-1], (advantage / ndtri(SIDE_LEVEL / 2)) ** 2
    if variance < limit and contests.groups and read.sided is not None:
        every = np.ones(len(priors), bool)
        errors = find_errors(point, _with_side(contests, read.sided), priors, read.is_survey, every)
        variance = (
            errors.variances.effects[-1] if errors.effects_freedom >= _MANY_GROUPS else variance
        )
    if variance < limit and expit(advantage) >= 0.5 + MIN_GAP:
        return True, no_doubts
    return False, min(np.sqrt(variance + advantage**2), _LARGE_ADVANTAGE) * moves


def _side_note(advantage: float) -> Note:
    text = (
        f"The votes seem to favour the {'left' if advantage > 0 else 'right'} side: between equal "
        f"labels, it gets {percent(expit(abs(advantage)))} of the points. The strengths are "
        "corrected for that. To leave them as they are, give `side=False`."
    )
    return Note(text, "side-preferred")
