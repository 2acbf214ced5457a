"""Estimate the costs of the labels that a row did not try.

A label's mean over the rows that tried it misleads if those rows were easier or harder than the
others. So a cost is taken as its row's level plus an effect of the label, and effects are learnt
from the differences within rows. If rows differ by a factor, this is done on the logarithms.
"""

from collections.abc import Callable

import numpy as np

from rankwise.core.arrays import Floats, Mask

_ROUNDS = 4
_PRIOR_WEIGHT = 0.02  # The weight of a label's overall effect. A neighbourhood has the weight 1.


def fill_untried(
    costs: Floats, weights: Floats, local_means: Callable[[Floats], Floats] | None = None
) -> Floats:
    """Return `costs` with an estimate for each NaN. Every row must have tried some label.

    `local_means` averages values over each row's neighbours, which lets effects vary between rows.
    """
    if (known := ~np.isnan(costs)).all():
        return costs
    low, high = costs[known].min(), costs[known].max()
    sign = 1.0 if low >= 0 else -1.0
    if (low >= 0 or high <= 0) and low < high:
        sizes = sign * costs
        shift = 0 if (sizes[known] > 0).all() else np.quantile(sizes[sizes > 0], 0.1)
        logs = np.log(sizes + shift)
        if _unevenness(logs) < _unevenness(costs):
            fitted = _additive_fit(logs, known, weights, local_means)
            estimates = np.exp(fitted.clip(max=logs[known].max()))
            # The exponential of a mean logarithm is below the mean (Duan, 1983).
            found, expected = (
                np.einsum("r,rj->j", weights, np.where(known, values, 0))
                for values in (sizes + shift, estimates)
            )
            estimates *= np.divide(found, expected, out=np.ones_like(found), where=expected > 0)
            return np.where(known, costs, (sign * (estimates - shift)).clip(low, high))
    return np.where(known, costs, _additive_fit(costs, known, weights, local_means).clip(low, high))


def _unevenness(values: Floats) -> float:
    """How much the spread within a row differs between rows: its coefficient of variation."""
    spreads = np.nanmax(values, axis=1) - np.nanmin(values, axis=1)
    spreads = spreads[spreads > 0] / (spreads.max() or 1)
    return float(spreads.std() / spreads.mean()) if len(spreads) else 0.0


def _additive_fit(
    values: Floats, known: Mask, weights: Floats, local_means: Callable[[Floats], Floats] | None
) -> Floats:
    """The level of each row plus the effect of each label, fitted to the known values."""

    def levels(effects: Floats) -> Floats:
        return np.asarray(np.nanmean(values - effects, axis=1, keepdims=True))

    # The normal equations of least squares, with the levels eliminated.
    m, weighted = values.shape[1], known * weights[:, None]
    together = np.einsum("ri,rj->ij", weighted, known / known.sum(axis=1, keepdims=True))
    within = np.einsum("rj,rj->j", weighted, np.nan_to_num(values - levels(np.zeros(m))))
    laplacian = np.diag(weighted.sum(axis=0)) - together
    effects = overall = np.linalg.lstsq(laplacian + 1e-9 * np.eye(m), within, rcond=1e-12)[0]
    if local_means is not None:
        compared = known & (known.sum(axis=1, keepdims=True) > 1)
        shares = local_means(compared.astype(float)) + _PRIOR_WEIGHT
        for _ in range(_ROUNDS):
            surplus = np.where(compared, values - levels(effects) - overall, 0)
            effects = overall + local_means(surplus) / shares
    return np.asarray(levels(effects) + effects)
