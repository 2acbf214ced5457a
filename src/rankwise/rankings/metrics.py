"""Kendall's tau and distance, over the pairs of labels that the true ranking orders."""

from typing import Any, Literal, overload

import numpy as np

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.core.wording import listed
from rankwise.rankings.matrix import as_float_array, as_rank_matrix, label_names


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


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def _aligned(Y_true: Any, Y_pred: Any) -> tuple[Floats, Floats]:
    """Return both as rank matrices of one shape, with the labels in the same columns."""
    true = as_rank_matrix(np.atleast_2d(as_float_array(Y_true, "Y_true")), "Y_true")
    predicted = as_rank_matrix(np.atleast_2d(as_float_array(Y_pred, "Y_pred")), "Y_pred")
    if true.shape != predicted.shape:
        raise InputError(
            f"`Y_true` has shape {true.shape}, but `Y_pred` has {predicted.shape}. "
            "Give both the same rows and labels."
        )
    names, others = (
        label_names(Y_true, label_names(Y_pred)),
        label_names(Y_pred, label_names(Y_true)),
    )
    if names is None or others is None or set(names).isdisjoint(others):
        return true, predicted
    if absent := [name for name in names if name not in others]:
        raise InputError(
            f"`Y_pred` has some of the columns of `Y_true`, but not {listed(absent)}. "
            "Give both the same labels, or pass arrays to compare column by column."
        )
    return true, predicted.take([others.index(name) for name in names], axis=1)


@kernel
def _count_pairs(true: Floats, predicted: Floats) -> tuple[Floats, Floats]:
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
