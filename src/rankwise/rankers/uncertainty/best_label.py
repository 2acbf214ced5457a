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
from scipy.special import expit, logsumexp, softmax

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.shapes import share
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.blocks import ALL_ROWS, small_blocks
from rankwise.rankers.training.holdout import HeldOut
from rankwise.rankers.training.newton import Loss, Prior, logistic_loss, minimize_by_newton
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
_PARTS_OF_TIES = [0.25, 0.5, 0.75, 1.0]
_MIN_ROWS = 5
_ROUNDS, _SETTLED = 12, 0.01  # The steps are fitted again until none moves by that much.
# A larger share never gives a lower probability.
_STEP_PRIOR = Prior(_STEPS, np.full(6, _STEP_PENALTY), np.array([-np.inf, 0, 0] * 2))

_Sequence = tuple[Integers, Floats]  # The labels, and the log odds of each against the later ones.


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
        useful = (~np.isnan(held_out.Y)).sum(axis=1) > 1
        if useful.sum() < _MIN_ROWS:
            return cls.default(m)
        rows = ALL_ROWS if useful.all() else np.flatnonzero(useful)  # A slice makes no copy.
        Y, pairwise = held_out.Y[rows], held_out.pairwise[rows].astype(np.float64, copy=False)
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
        choices, leaders = _sequences(utilities, places), best / best.sum(axis=1, keepdims=True)
        for _ in range(2 if known.all() else _ROUNDS):  # Each of these depends on the others.
            (sequence, odds), steps = model._chosen(*choices), model.steps
            targets = leaders
            if not known.all():
                targets = _completed(_in_labels(sequence, odds, steps), behind, known, leaders)[0]
            loss = _step_loss(odds, np.take_along_axis(targets, sequence, axis=1), weights)
            model = replace(model, steps=minimize_by_newton(loss, _STEP_PRIOR, steps))
            if np.abs(model.steps - steps).max() < _SETTLED:
                break

        if not known.all():
            choices = _sequences(np.where(known, utilities, _ABSENT), places)
        sequence, odds = model._chosen(*choices)
        first_hits = np.take_along_axis(best, sequence, axis=1).argmax(axis=1)
        hits = (np.arange(m) == first_hits[:, None]).astype(np.float64)
        tried = [odds]
        if not known.all() and best.sum(axis=1).max() > 1:
            tried += [_allow_for_ties(odds, sequence, utilities, known, p) for p in _PARTS_OF_TIES]
        losses = [_step_loss(one, hits, weights) for one in tried]
        fits = [minimize_by_newton(loss, _STEP_PRIOR, model.steps) for loss in losses]
        chosen = int(np.argmin([loss(fit)[0] for loss, fit in zip(losses, fits, strict=True)]))
        model = replace(model, hit_steps=fits[chosen])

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
        sequence, odds = self._chosen(*_sequences(trust * utilities, forecast.positions))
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

    def _chosen(self, led: _Sequence, plain: _Sequence) -> _Sequence:
        """The predicted first label leads, unless another is clearly likelier."""
        found = _along(led[1], self.steps)
        leads = found[:, :1] >= self.near_tie * found.max(axis=1, keepdims=True)
        return np.where(leads, led[0], plain[0]), np.where(leads, led[1], plain[1])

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
    by_place = steps.reshape(2, 3)[np.arange(odds.shape[1]).clip(0, 1)]
    chances = expit(np.einsum("knm,mk->nm", _step_terms(odds), by_place)).clip(_TINY, 1 - _TINY)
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
    found, rivals = np.empty((*pairwise.shape[:2], 3)), ~np.eye(pairwise.shape[1], dtype=bool)
    for rows in small_blocks(pairwise):
        wins = pairwise[rows].astype(np.float64).clip(_TINY, 1 - _TINY)
        found[rows, :, 0] = -np.log1p((1 / wins - 1).sum(axis=2, where=rivals))
        found[rows, :, 1] = np.log(wins.min(axis=2, where=rivals, initial=1))
        found[rows, :, 2] = np.log(wins.mean(axis=2, where=rivals))
    return found


def _sequences(utilities: Floats, positions: Integers) -> tuple[_Sequence, _Sequence]:
    """The labels by share, with a head start for the predicted first label, and without."""
    first = np.where(utilities > _ABSENT, positions, np.inf).argmin(axis=1)
    head_starts = _HEAD_START * (np.arange(utilities.shape[1]) == first[:, None])
    led = _in_sequence(utilities, utilities + head_starts, positions)
    return led, _in_sequence(utilities, utilities, positions)


def _in_sequence(utilities: Floats, keys: Floats, positions: Integers) -> _Sequence:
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


def _step_terms(odds: Floats) -> Floats:
    """The last of the three lets very sure odds count for less than moderate ones."""
    odds = odds.clip(-15, 15)
    return np.array([np.ones_like(odds), odds, np.tanh(odds / 2)])


def _fit_shares(
    summaries: Floats, known: Mask, best: Mask, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """The slopes, the biases, and each known label's chance in the second race.

    A known label leads the known ones if it is the best of all, or if the best is unknown and it
    leads the rest. That second race has the utilities times a factor, which is also fitted: it is 1
    in a Plackett-Luce model, and 0 if all labels but the best one tie.
    """
    leaders, m = best / best.sum(axis=1, keepdims=True), known.shape[1]
    terms, is_whole = np.ascontiguousarray(summaries.transpose(2, 0, 1)), known.all()

    def races(w: Floats) -> tuple[Floats, Floats]:
        utilities = np.einsum("knm,k->nm", terms, w[:3]) + w[4:]
        return utilities, softmax(np.where(known, w[3] * utilities, -np.inf), axis=1)

    def loss(w: Floats) -> tuple[float, Floats, Floats]:
        utilities, behind = races(w)
        shares = behind if is_whole else softmax(utilities, axis=1)
        targets, chances = _completed(shares, behind, known, leaders)
        second = leaders - targets * known
        of_second = behind * _row_sums(second) - second
        errors = weights[:, None] * (shares - targets + w[3] * of_second)
        of_factor = np.einsum("n,nm,nm->", weights, of_second, utilities)
        gradient = np.hstack([np.einsum("nm,knm->k", errors, terms), of_factor, errors.sum(axis=0)])
        value = -float(np.einsum("n,nm,nm->", weights, leaders, np.log(chances)))
        with_factor = np.concatenate([terms, [utilities * _row_sums(shares * ~known)]])
        return value, gradient, _race_curvature(with_factor, chances * known, weights)

    penalties = np.repeat([_SLOPE_PENALTY, _BIAS_PENALTY], [4, m])
    lowest = np.repeat([0, -np.inf], [4, m])  # A label that wins more pairs never loses share.
    penalties[3] = _FACTOR_PENALTY
    if best.sum(axis=1).max() == 1:  # Only ties can flatten the second race.
        lowest[3] = 1
    w = minimize_by_newton(loss, Prior(np.hstack([_SLOPES, 1, np.zeros(m)]), penalties, lowest))
    return w[:3], w[4:], races(w)[1]


def _race_curvature(terms: Floats, chances: Floats, weights: Floats) -> Floats:
    """The curvature of a conditional logit with `terms` (k, n, m) and a bias for each label.

    It is exact for the two races if their factor is 1, and near enough to guide the steps if not.
    """
    k, weighted = len(terms), weights[:, None] * chances
    centered = terms - np.einsum("knm,nm->kn", terms, chances)[:, :, None]
    scaled, found = centered * weighted, np.empty((k + chances.shape[1],) * 2)
    found[:k, :k] = scaled.reshape(k, -1) @ centered.reshape(k, -1).T
    found[:k, k:] = np.einsum("knm->km", scaled)
    found[k:, :k] = found[:k, k:].T
    found[k:, k:] = np.diag(weights @ chances) - weighted.T @ chances
    return found


def _row_sums(values: Floats) -> Floats:
    """Each row's sum, as a column. For short rows, this is several times as fast as `sum`."""
    return np.asarray(np.einsum("nm->n", values)[:, None])


def _completed(
    shares: Floats, behind: Floats, known: Mask, leaders: Floats
) -> tuple[Floats, Floats]:
    """For each label, its expected share of first place, and its chance to lead the known ones."""
    chances = np.maximum(shares + behind * _row_sums(shares * ~known), 1e-100)
    ratios = leaders / chances
    return shares * np.where(known, ratios, _row_sums(ratios * behind)), chances


def _step_loss(odds: Floats, targets: Floats, weights: Floats) -> Loss:
    """The loss of the steps, for `targets` that are in sequence and sum to 1 in each row.

    Each label but the last known one is a case, which weighs what the earlier labels have left.
    """
    left = targets[:, ::-1].cumsum(axis=1)[:, ::-1]
    cases = np.flatnonzero((left > 0) & ~_is_last(odds))
    rows, places = np.divmod(cases, odds.shape[1])
    terms, left = _step_terms(odds.take(cases)), left.take(cases)
    terms = np.concatenate([terms * (places == 0), terms * (places > 0)])
    return logistic_loss(terms, targets.take(cases) / left, weights[rows] * left)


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
