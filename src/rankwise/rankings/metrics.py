"""How good predicted rankings are: in their order of all pairs, and in their first labels."""

from numbers import Integral
from typing import Any, Literal, overload

import numpy as np

from rankwise.core.arrays import Floats, TwoD
from rankwise.core.errors import InputError
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.core.options import is_number
from rankwise.core.wording import listed
from rankwise.rankings.matrix import as_float_array, as_rank_matrix, label_names
from rankwise.rankings.scores import Best, as_costs


@overload
def kendall_tau(Y_true: Any, Y_pred: Any, average: Literal[True] = True) -> float: ...
@overload
def kendall_tau(Y_true: Any, Y_pred: Any, average: Literal[False]) -> Floats: ...
def kendall_tau(Y_true: Any, Y_pred: Any, average: bool = True) -> float | Floats:
    """Return (concordant - discordant) / pairs, from -1 to 1, over the pairs that `Y_true` orders.

    A pair that the prediction ties or leaves unknown counts 0. A row with no ordered pair is NaN,
    and is left out of the mean. `average=False` gives a value for each row.

    Examples:
        >>> import rankwise
        >>> rankwise.kendall_tau([[1, 2, 3], [1, 2, 3]], [[1, 2, 3], [3, 2, 1]], average=False)
        array([ 1., -1.])
    """
    pairs, net = _count_pairs(*_aligned(Y_true, Y_pred))
    tau = net / pairs
    return _mean(tau) if average else tau


@overload
def kendall_distance(Y_true: Any, Y_pred: Any, average: Literal[True] = True) -> float: ...
@overload
def kendall_distance(Y_true: Any, Y_pred: Any, average: Literal[False]) -> Floats: ...
def kendall_distance(Y_true: Any, Y_pred: Any, average: bool = True) -> float | Floats:
    """Return how many of the pairs that `Y_true` orders are reversed in `Y_pred`.

    A pair that the prediction ties or leaves unknown counts a half, so tau is 1 - 2 * distance /
    pairs. Rows are treated as in `kendall_tau`.

    Examples:
        >>> import rankwise
        >>> rankwise.kendall_distance([1, 2, 3], [2, 1, 3])
        1.0
    """
    pairs, net = _count_pairs(*_aligned(Y_true, Y_pred))
    distance = (pairs - net) / 2
    return _mean(distance) if average else distance


@overload
def regret(
    S: Any, Y_pred: Any, *, best: Best = "high", k: int = 1, average: Literal[True] = True
) -> float: ...
@overload
def regret(
    S: Any, Y_pred: Any, *, best: Best = "high", k: int = 1, average: Literal[False]
) -> Floats: ...
def regret(
    S: Any, Y_pred: Any, *, best: Best = "high", k: int = 1, average: bool = True
) -> float | Floats:
    """Return how far the best of the first `k` predicted labels falls short of the best score.

    It is 0 or more, in the units of the scores `S`. `best` says whether a "high" or a "low" score
    is best. `Y_pred` holds positions, as `predict` gives them.

    Labels that a row did not try (NaN) are skipped, so the next predicted label takes their place.
    A row that tried none is NaN, and is left out of the mean. Labels that the prediction ties count
    as a random choice among them. `average=False` gives a value for each row.

    Examples:
        >>> import rankwise
        >>> seconds, positions = [[12, 10, 600]], [[1, 2, 3]]
        >>> rankwise.regret(seconds, positions, best="low")
        2.0
        >>> rankwise.regret(seconds, positions, best="low", k=2)
        0.0
    """
    costs = as_costs(np.atleast_2d(as_float_array(S, "S")), best)
    lost = _least_of_first(regrets(costs), _matched(costs, S, Y_pred, "S"), k)
    return _mean(lost) if average else lost


@overload
def hit_rate(Y_true: Any, Y_pred: Any, *, k: int = 1, average: Literal[True] = True) -> float: ...
@overload
def hit_rate(Y_true: Any, Y_pred: Any, *, k: int = 1, average: Literal[False]) -> Floats: ...
def hit_rate(Y_true: Any, Y_pred: Any, *, k: int = 1, average: bool = True) -> float | Floats:
    """Return the share of rows in which a true first label is among the first `k` predicted.

    Both arguments hold positions: for high scores, give `from_scores(S)`. Any label that is tied
    for first counts. Unknown labels and predicted ties are treated as in `regret`.

    Examples:
        >>> import rankwise
        >>> rankwise.hit_rate([[1, 1, 3], [1, 2, 3]], [[2, 1, 3], [2, 1, 3]])
        0.5
    """
    true, predicted = _aligned(Y_true, Y_pred)
    hits = 1 - _least_of_first(np.sign(regrets(true)), predicted, k)
    return _mean(hits) if average else hits


def regrets(costs: Floats) -> Floats:
    """How far each cost is above the lowest of its row. Equal infinities differ by 0."""
    lowest = np.fmin.reduce(costs, axis=1, keepdims=True)
    with np.errstate(over="ignore"):
        return np.subtract(costs, lowest, out=np.zeros_like(costs), where=costs != lowest)


def check_k(k: Any) -> None:
    if not is_number(k, Integral) or k < 1:
        raise InputError(f"`k={k!r}` is not a number of labels. Give a whole number from 1.")


def _least_of_first(losses: Floats, predicted: Floats, k: int) -> Floats:
    """The least loss among the first k predicted labels that have one, with ties broken at random.

    If r of g tied labels are drawn, the one with the i-th least loss (from 0) is the best of them
    with probability `C(g - 1 - i, r - 1) / C(g, r)`.
    """
    check_k(k)
    known = ~np.isnan(losses)
    places = np.where(known, np.where(np.isnan(predicted), np.inf, predicted), np.nan)
    n_taken = known.sum(axis=1, keepdims=True).clip(1, min(k, losses.shape[1]))
    edge = np.take_along_axis(np.sort(places, axis=1), n_taken - 1, axis=1)
    before, tied = places < edge, places == edge
    certain = losses.min(axis=1, where=before, initial=np.inf, keepdims=True)
    options = np.minimum(np.sort(np.where(tied, losses, np.inf), axis=1), certain)
    g, r = tied.sum(axis=1, keepdims=True), n_taken - before.sum(axis=1, keepdims=True)
    left = g - np.arange(losses.shape[1])
    none_yet = np.cumprod((left - r).clip(0) / left.clip(1), axis=1)
    chances = -np.diff(none_yet, axis=1, prepend=1)
    expected = (chances * np.where(chances > 0, options, 0)).sum(axis=1)
    return np.where(known.any(axis=1), expected, np.nan)


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def _aligned(Y_true: Any, Y_pred: Any) -> tuple[Floats, Floats]:
    """Return both as rank matrices of one shape, with the labels in the same columns."""
    true = as_rank_matrix(np.atleast_2d(as_float_array(Y_true, "Y_true")), "Y_true")
    return true, _matched(true, Y_true, Y_pred, "Y_true")


def _matched(true: Floats, Y_true: Any, Y_pred: Any, name: str) -> Floats:
    """Return `Y_pred` with its labels in the columns of `true`, which was read from `Y_true`."""
    predicted = as_rank_matrix(np.atleast_2d(as_float_array(Y_pred, "Y_pred")), "Y_pred")
    if true.shape != predicted.shape:
        raise InputError(
            f"`{name}` has shape {true.shape}, but `Y_pred` has {predicted.shape}. "
            "Give both the same rows and labels."
        )
    names, others = (
        label_names(Y_true, label_names(Y_pred)),
        label_names(Y_pred, label_names(Y_true)),
    )
    if names is None or others is None or set(names).isdisjoint(others):
        return predicted
    if absent := [name for name in names if name not in others]:
        raise InputError(
            f"`Y_pred` has some of the columns of `{name}`, but not {listed(absent)}. "
            "Give both the same labels, or pass arrays to compare column by column."
        )
    return predicted.take([others.index(name) for name in names], axis=1)


@kernel
def _count_pairs(true: TwoD[Floats], predicted: TwoD[Floats]) -> tuple[Floats, Floats]:
    """Count each row's ordered pairs (NaN for none), and its concordant minus discordant ones."""
    n, m = true.shape
    pairs, net = np.empty(n), np.empty(n)
    for r in range(n):
        ordered = agreed = 0
        for i in range(m):
            if i % 256 == 63:
                check_interrupt()
            for j in range(i):
                a = (true[r, i] < true[r, j]) - (true[r, i] > true[r, j])
                b = (predicted[r, i] < predicted[r, j]) - (predicted[r, i] > predicted[r, j])
                ordered += a * a
                agreed += a * b
        pairs[r] = ordered if ordered else np.nan
        net[r] = agreed
    return pairs, net
