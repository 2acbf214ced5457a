"""What a summary would do on new rows.

Rules look best on the rows that chose them. To learn by how much, they are chosen again without a
fifth of the rows, and their figures on the other four fifths are compared with those on that fifth.
The summary's own figures are corrected by that difference, its *optimism* (Efron, 1983). Unlike the
held-out figures themselves, the difference hardly suffers from the fewer rows and shorter search.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.rules.measures import Shares

_N_FOLDS = 5
_FEW = 50  # An end of fewer rows cannot spare a fifth, so it has twice the folds.
_ENOUGH = 200  # Once so many rows of the end have been held out, no more folds are tried.


@dataclass(frozen=True)
class Optimism:
    missed: float  # On new rows, the rules miss this much more of the end, as a share of it,
    added: float  # and select this much more of the other rows, as a share of those.

    def applied_to(self, shares: Shares, n_own: float, n_others: float) -> Shares:
        """With their expected figures, if the rules told `n_own` rows from `n_others`."""
        coverage = max(shares.coverage - self.missed, 0.0)
        wrong = shares.coverage * n_own * (1 / shares.precision - 1) + self.added * n_others
        precision = coverage * n_own / (coverage * n_own + wrong) if coverage else 0.0
        return replace(shares, expected_coverage=coverage, expected_precision=float(precision))


def optimism(
    selected: Mask,
    selected_after_choosing_on: Callable[[Mask], Mask],
    is_own: Mask,
    groups: Integers,
    rng: np.random.Generator,
) -> Optimism | None:
    """For the summary that gives the `selected` rows. None if no fold finds a rule to judge by.

    A fold may be easier or harder than the other rows by chance. The summary itself saw both, so
    its own gap between them measures that, and is taken off.
    """
    n_folds = _N_FOLDS if np.count_nonzero(is_own) >= _FEW else 2 * _N_FOLDS
    folds, gaps, sizes = _folds(n_folds, is_own, groups, rng), [], []
    for held in (folds == k for k in range(n_folds)):
        n_held = np.bincount(is_own[held], minlength=2)
        if not (n_held.all() and np.bincount(is_own[~held], minlength=2).all()):
            continue
        if (again := selected_after_choosing_on(~held)).any():
            gaps.append(_gaps(again, held, is_own) - _gaps(selected, held, is_own))
            sizes.append(n_held)
        if sum(n_own for _, n_own in sizes) >= _ENOUGH:
            break
    if not gaps:
        return None
    # Chance falls with the square root of the rows, and the summary had more than a fold's search.
    others, own = (np.average(gaps, axis=0, weights=sizes) * np.sqrt(1 - 1 / n_folds)).tolist()
    return Optimism(missed=max(-own, 0.0), added=max(others, 0.0))


def _folds(n_folds: int, is_own: Mask, groups: Integers, rng: np.random.Generator) -> Integers:
    """Each row's fold. Groups stay whole if there are enough, or else each side is dealt evenly."""
    if (n_groups := int(groups.max()) + 1) >= _N_FOLDS:
        return (rng.permutation(n_groups) % n_folds)[groups]
    folds = np.empty(len(is_own), np.int64)
    for side in (is_own, ~is_own):
        folds[side] = rng.permutation(np.count_nonzero(side)) % n_folds
    return folds


def _gaps(selected: Mask, held: Mask, is_own: Mask) -> Floats:
    """The share selected of the held-out rows less that of the rest: outside the end, and in it."""
    sides = ~is_own, is_own
    return np.array([selected[s & held].mean() - selected[s & ~held].mean() for s in sides])
