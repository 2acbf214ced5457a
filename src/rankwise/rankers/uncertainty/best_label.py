"""The probability that each label is the best, and shortlists, from pairwise probabilities.

There are three steps, and each is fitted to held-out rows:

1. A conditional logit turns the pairs of a row into each label's *share* of first place.
2. The labels are put in a sequence by share. A logistic regression gives the probability that a
   label is best, given that none before it is. It is fitted twice. For `predict_best`, labels that
   tie for first place share it evenly. For shortlists, the tie counts for the earliest of them, so
   that the first k probabilities sum to that of holding a best label.
3. A shortlist takes the labels whose probability reaches a threshold, which is the same for all
   rows. That gives the shortest lists for their coverage (Sadinle, Lei and Wasserman, 2019).

A held-out row with unknown labels shows only the best of the known ones, which may all be behind
an unknown one. See `_fit_shares` and `_allow_for_ties`.
"""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logsumexp, softmax

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.numerics import expit
from rankwise.core.shapes import share
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.training.holdout import HeldOut
from rankwise.rankers.uncertainty.calibration import minimize_with_ridge
from rankwise.rankers.uncertainty.forecast import Forecast, usual_places

_TINY = 1e-6  # Probabilities stay this far from 0 and 1.
_ABSENT = -1e3  # The utility of a label that a held-out row leaves unknown.
_SLOPES = np.array([1.0, 0, 0])  # Without calibration, a share is that of a Plackett-Luce model...
_STEPS = np.array([0.0, 1, 0, 0, 1, 0])  # ...and is the probability itself.
_SLOPE_PENALTY, _BIAS_PENALTY, _STEP_PENALTY = 2.0, 3.0, 1.0  # Ridges towards those values.
_FACTOR_PENALTY = 60.0  # The rows say little about that factor of `_fit_shares`.
_HEAD_START = np.log(4)  # The predicted first label may lead with a quarter of the largest share,
_NEAR_TIE = 0.9  # if it then has at least this part of the largest probability.
_THRESHOLDS = np.concatenate([np.linspace(0.5, 0.05, 181), np.geomspace(0.049, 1e-4, 150), [0]])
_PARTS_OF_TIES = [0.0, 0.25, 0.5, 0.75, 1.0]
_MIN_ROWS = 5
_ROUNDS = 12


@dataclass(frozen=True)
class BestCalibration(Part):
    """The fitted coefficients of the three steps."""

    slopes: Floats  # Of the three summaries of a label's pairs.
    biases: Floats  # For each label. One that is either first or last needs a high one.
    steps: Floats  # Of the logistic regression: three for the leading label, three for the others.
    hit_steps: Floats  # The same for shortlists.
    near_tie: float  # As `_NEAR_TIE`.
    coverages: Floats  # What each of `_THRESHOLDS` can promise. Empty if nothing was held out.

    _layout: ClassVar = {
        "slopes": Array("float64", "3"),
        "biases": Array("float64", "m"),
        "steps": Array("float64", "6"),
        "hit_steps": Array("float64", "6"),
        "near_tie": share,
        "coverages": Array("float64", "t"),
    }

    @classmethod
    def default(cls, n_labels: int) -> Self:
        """For a ranker with no held-out rows. It takes the pairwise probabilities as they are."""
        return cls(_SLOPES, np.zeros(n_labels), _STEPS, _STEPS, _NEAR_TIE, np.empty(0))

    @classmethod
    def of(cls, held_out: HeldOut) -> Self:
        n, m = held_out.Y.shape
        rows = np.flatnonzero((~np.isnan(held_out.Y)).sum(axis=1) > 1)
        if len(rows) < _MIN_ROWS:
            return cls.default(m)
        Y, pairwise = held_out.Y[rows], held_out.pairwise[rows].astype(np.float64)
        known, best = ~np.isnan(Y), np.nanmin(Y, axis=1, keepdims=True) == Y
        if not (known & ~best).any():  # Nothing but ties, so any label is best.
            return cls.default(m)
        places = usual_places(pairwise) if held_out.positions is None else held_out.positions[rows]
        weights = (np.ones(n) if held_out.weights is None else held_out.weights)[rows]
        weights = weights / weights.max() * (known.sum(axis=1) - 1)  # Fuller rows say more.
        n_effective = weights.sum() ** 2 / (weights**2).sum()
        weights *= n_effective / weights.sum()

        summaries = _summaries(pairwise)
        slopes, biases, behind = _fit_shares(summaries, known, best, weights)
        model = replace(cls.default(m), slopes=slopes, biases=biases)
        utilities = model._utilities(summaries)
        for _ in range(2 if known.all() else _ROUNDS):  # Each of these depends on the others.
            sequence, odds = model._sequence(utilities, places)
            targets = _completed(_in_labels(sequence, odds, model.steps), behind, known, best)[0]
            in_sequence = np.take_along_axis(targets, sequence, axis=1)
            model = replace(model, steps=_fit_steps(odds, in_sequence, weights)[1])

        sequence, odds = model._sequence(np.where(known, utilities, _ABSENT), places)
        first_hits = np.take_along_axis(best, sequence, axis=1).argmax(axis=1)
        hits = (np.arange(m) == first_hits[:, None]).astype(np.float64)
        parts = _PARTS_OF_TIES if not known.all() and best.sum(axis=1).max() > 1 else [0.0]
        tried = [_allow_for_ties(odds, sequence, utilities, known, part) for part in parts]
        fits = [_fit_steps(one, hits, weights) for one in tried]
        chosen = int(np.argmin([loss for loss, _ in fits]))
        model = replace(model, hit_steps=fits[chosen][1])

        # The coverage that the probabilities imply, corrected by their error on the known labels.
        seen = _in_labels(sequence, tried[chosen], model.hit_steps)
        whole = seen if known.all() else model._chances(Forecast(pairwise, places), model.hit_steps)
        weights /= weights.sum()
        found = _coverages(seen, np.where(best, seen, -1).max(axis=1), weights)
        if not known.all():
            found += _implied_coverages(whole, weights) - _implied_coverages(seen, weights)
        # Unknown labels make that estimate less precise, so it gets a wider margin.
        return replace(model, coverages=_lower_bounds(found, n_effective * known.mean() ** 2))

    def shares(self, pairwise: Floats) -> Floats:
        """Each label's share of first place, if labels that tie for it divide it equally."""
        return np.asarray(softmax(self._utilities(_summaries(pairwise)), axis=1))

    def probabilities(self, forecast: Forecast) -> Floats:
        """What `predict_best` gives."""
        return self._chances(forecast, self.steps)

    def _chances(self, forecast: Forecast, steps: Floats) -> Floats:
        """A row that is not trusted moves towards equal chances."""
        m, trust = forecast.positions.shape[1], _trust(forecast)
        utilities = self._utilities(_summaries(forecast.pairwise))
        sequence, odds = self._sequence(trust * utilities, forecast.positions)
        found = trust * _in_labels(sequence, odds, steps) + (1 - trust) / m
        found *= 1 - 1e-9 * sequence.argsort(axis=1) / m  # So that `argmax` follows the sequence.
        return np.asarray(found / found.sum(axis=1, keepdims=True))

    def shortlist(self, forecast: Forecast, confidence: float) -> Mask:
        """What `predict_shortlist` gives.

        The threshold alone would keep the mean coverage by giving up on the hardest rows. So each
        row's list must also hold `confidence ** 2` of its probability, which allows about twice
        the risk. With no trust in the row, or no calibration, it must hold `confidence`.
        """
        found = self._chances(forecast, self.hit_steps)
        if confidence == 1:
            return np.ones(found.shape, dtype=bool)
        calibrated = len(self.coverages) > 0
        needed = confidence ** (1 + _trust(forecast) * calibrated)
        order = np.argsort(-found, axis=1, kind="stable")
        ordered = np.take_along_axis(found, order, axis=1)
        listed = ordered.cumsum(axis=1) - ordered < needed
        if calibrated:
            listed |= ordered >= _THRESHOLDS[np.searchsorted(self.coverages[:-1], confidence)]
        return np.take_along_axis(listed, order.argsort(axis=1), axis=1)

    def _utilities(self, summaries: Floats) -> Floats:
        return np.asarray((summaries * self.slopes).sum(axis=2) + self.biases)

    def _sequence(self, utilities: Floats, positions: Integers) -> tuple[Integers, Floats]:
        """As `_by_share`. The predicted first label leads, unless another is clearly likelier."""
        found = _along(_by_share(utilities, positions, _HEAD_START)[1], self.steps)
        leads = found[:, :1] >= self.near_tie * found.max(axis=1, keepdims=True)
        return _by_share(utilities, positions, _HEAD_START * leads)

    def _check(self, sizes: Sizes) -> None:
        if sizes["t"] not in (0, len(_THRESHOLDS)) or (np.diff(self.coverages) < 0).any():
            raise ValueError("the coverages of its shortlists are not valid")


def check_shortlist_confidence(confidence: Any, option: str = "confidence") -> None:
    is_number = isinstance(confidence, Real) and not isinstance(confidence, bool)
    if not is_number or not 0 < float(confidence) <= 1:
        raise InputError(
            f"`{option}={confidence!r}` is out of range: give a probability above 0 and at most 1, "
            "such as 0.9."
        )


def _trust(forecast: Forecast) -> Floats:
    return (np.ones(len(forecast.positions)) if forecast.trust is None else forecast.trust)[:, None]


def _along(odds: Floats, steps: Floats) -> Floats:
    """For each place in a sequence, the probability that the best label is there."""
    chances = expit((_step_features(odds) * steps).sum(axis=2)).clip(_TINY, 1 - _TINY)
    chances[_is_last(odds)] = 1
    found = chances.copy()
    found[:, 1:] *= (1 - chances[:, :-1]).cumprod(axis=1)
    return np.asarray(found)


def _is_last(odds: Floats) -> Mask:
    """Whether no known label comes later in the sequence."""
    return odds > -_ABSENT / 2


def _in_labels(sequence: Integers, odds: Floats, steps: Floats) -> Floats:
    """Those probabilities by label. Any that are above the leader's are averaged with it."""
    found = _along(odds, steps)
    found[:, 1:] = -np.sort(-found[:, 1:], axis=1)
    means = found.cumsum(axis=1) / np.arange(1, found.shape[1] + 1)
    pooled = np.arange(found.shape[1]) <= means.argmax(axis=1)[:, None]
    found = np.where(pooled, means.max(axis=1, keepdims=True), found)
    return np.take_along_axis(found, sequence.argsort(axis=1), axis=1)


def _summaries(pairwise: Floats) -> Floats:
    """Three logarithms that measure each label against its rivals, of shape (n, m, 3).

    The first is exactly the probability of coming first under a Plackett-Luce model (Price and
    others, 1995). The second is that against the strongest rival, and the third is their mean.
    """
    wins = pairwise.astype(np.float64).clip(_TINY, 1 - _TINY)
    rivals = ~np.eye(wins.shape[1], dtype=bool)
    luce = -np.log1p((1 / wins - 1).sum(axis=2, where=rivals))
    strongest = np.log(wins.min(axis=2, where=rivals, initial=1))
    return np.stack([luce, strongest, np.log(wins.mean(axis=2, where=rivals))], axis=2)


def _by_share(utilities: Floats, positions: Integers, head_start: Any) -> tuple[Integers, Floats]:
    """The labels in sequence, and the log odds of each one's share against all the later ones."""
    first = np.where(utilities > _ABSENT, positions, np.inf).argmin(axis=1)
    keys = utilities + head_start * (np.arange(utilities.shape[1]) == first[:, None])
    sequence = np.lexsort((positions, -keys.round(9)), axis=1)
    ordered = np.take_along_axis(utilities, sequence, axis=1)
    later = np.full_like(ordered, 2 * _ABSENT)
    later[:, :-1] = np.logaddexp.accumulate(ordered[:, :0:-1], axis=1)[:, ::-1]
    return sequence, ordered - later


def _allow_for_ties(
    odds: Floats, sequence: Integers, utilities: Floats, known: Mask, part: float
) -> Floats:
    """Raise the odds of the leading known label, by a `part` of what ties can give it.

    If all labels but the best one tie, the leader is also unbeaten whenever the best is unknown.
    So with `part=1`, it takes the shares of the unknown labels. Strict rankings have `part=0`.
    """
    leader = np.take_along_axis(utilities, sequence[:, :1], axis=1)
    unknown = logsumexp(np.where(known, _ABSENT, utilities - leader), axis=1)
    return np.column_stack([odds[:, 0] + part * np.logaddexp(0, unknown), odds[:, 1:]])


def _step_features(odds: Floats) -> Floats:
    """The last of the three lets very sure odds count for less than moderate ones."""
    odds = odds.clip(-15, 15)
    features = np.stack([np.ones_like(odds), odds, np.tanh(odds / 2)], axis=2)
    leads = (np.arange(odds.shape[1]) == 0)[:, None]
    return np.concatenate([features * leads, features * ~leads], axis=2)


def _fit_shares(
    summaries: Floats, known: Mask, best: Mask, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """The slopes, the biases, and each known label's chance in the second race.

    A known label leads the known ones if it is the best of all, or if the best is unknown and it
    leads the rest. That second race has the utilities times a factor, which is also fitted: it is 1
    in a Plackett-Luce model, and 0 if all labels but the best one tie.
    """
    leaders, m = best / best.sum(axis=1, keepdims=True), known.shape[1]

    def races(w: Floats) -> tuple[Floats, Floats]:
        utilities = np.einsum("nmk,k->nm", summaries, w[:3]) + w[4:]
        return utilities, softmax(np.where(known, w[3] * utilities, -np.inf), axis=1)

    def loss(w: Floats) -> tuple[float, Floats]:
        utilities, behind = races(w)
        shares = softmax(utilities, axis=1)
        targets, chances = _completed(shares, behind, known, best)
        second = leaders - targets * known
        of_second = behind * second.sum(axis=1, keepdims=True) - second
        errors = weights[:, None] * (shares - targets + w[3] * of_second)
        of_factor = np.einsum("n,nm,nm->", weights, of_second, utilities)
        gradient = np.r_[np.einsum("nm,nmk->k", errors, summaries), of_factor, errors.sum(axis=0)]
        return -float(np.einsum("n,nm,nm->", weights, leaders, np.log(chances))), gradient

    penalties = np.repeat([_SLOPE_PENALTY, _BIAS_PENALTY], [4, m])
    lowest = np.repeat([0, -np.inf], [4, m])  # A label that wins more pairs never loses share.
    penalties[3] = _FACTOR_PENALTY
    if best.sum(axis=1).max() == 1:  # Only ties can flatten the second race.
        lowest[3] = 1
    w = minimize_with_ridge(loss, np.r_[_SLOPES, 1, np.zeros(m)], penalties, lowest)
    return w[:3], w[4:], races(w)[1]


def _completed(shares: Floats, behind: Floats, known: Mask, best: Mask) -> tuple[Floats, Floats]:
    """For each label, its expected share of first place, and its chance to lead the known ones."""
    chances = (shares + behind * shares.sum(axis=1, where=~known, keepdims=True)).clip(1e-100)
    ratios = best / best.sum(axis=1, keepdims=True) / chances
    return shares * np.where(known, ratios, (ratios * behind).sum(axis=1, keepdims=True)), chances


def _fit_steps(odds: Floats, targets: Floats, weights: Floats) -> tuple[float, Floats]:
    """The loss and the coefficients, for `targets` that are in sequence and sum to 1 in each row.

    Each label but the last known one is a case, which weighs what the earlier labels have left.
    """
    left = targets[:, ::-1].cumsum(axis=1)[:, ::-1]
    cases = (left > 0) & ~_is_last(odds)
    features = _step_features(odds)[cases]
    trials, wins = ((weights[:, None] * part)[cases] for part in (left, targets))

    def loss(w: Floats) -> tuple[float, Floats]:
        margins = np.einsum("ck,k->c", features, w)
        gradient = np.einsum("c,ck->k", trials * expit(margins) - wins, features)
        return float((trials * np.logaddexp(0, margins) - wins * margins).sum()), gradient

    lowest = np.array([-np.inf, 0, 0] * 2)  # A larger share never gives a lower probability.
    steps = minimize_with_ridge(loss, _STEPS, np.full(len(_STEPS), _STEP_PENALTY), lowest)
    return loss(steps)[0], steps


def _coverages(found: Floats, of_best: Floats, weights: Floats) -> Floats:
    """For each threshold, the share of rows in which a best label reaches it, or leads."""
    reach = np.where(of_best == found.max(axis=1), 1, of_best)
    return _sums_from_thresholds(reach, weights)


def _implied_coverages(found: Floats, weights: Floats) -> Floats:
    """The same, if the probabilities are right."""
    reach = np.where(np.arange(found.shape[1]) == found.argmax(axis=1)[:, None], 1, found)
    return _sums_from_thresholds(reach.ravel(), (weights[:, None] * found).ravel())


def _sums_from_thresholds(values: Floats, weights: Floats) -> Floats:
    """For each threshold, the total weight of the values that reach it."""
    return np.bincount(np.searchsorted(-_THRESHOLDS, -values), weights, len(_THRESHOLDS)).cumsum()


def _lower_bounds(coverages: Floats, n_rows: float) -> Floats:
    """Each coverage less about one standard error, by Wilson's formula, and never falling."""
    p = coverages.clip(0, 1)
    error = np.sqrt(p * (1 - p) / n_rows + 1 / (4 * n_rows**2))
    return np.maximum.accumulate((p + 1 / (2 * n_rows) - error) / (1 + 1 / n_rows))
