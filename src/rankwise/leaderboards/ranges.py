"""Which labels are clearly better than which, and so the range of positions that each may have.

A label's range leaves out one position for each label that is clearly better, and one for each that
is clearly worse. It holds if none of those claims is wrong, so they are tested together.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from rankwise.core.arrays import Floats, Integers

# Of the labels that equal a given one, this share look better than it, or not much worse.
_CONTENDING = 0.8
_STEP = 1.05  # Among very many labels, each one's margin is rounded up to a power of this.


@dataclass(frozen=True)
class Margins:
    """How large the gap between two labels must be to be clear."""

    deviations: Floats  # The standard error of each strength,
    gap_deviations: Floats  # and of each gap. It is empty if there are too many labels.
    freedom: Floats  # The degrees of freedom of each label's errors, which may be infinite.
    islands: Integers  # Labels have the same number if a chain of votes joins them.
    # The standard errors by which a label must lead, or trail, for the gap to be clear. A gap must
    # meet the terms of both its labels.
    to_lead: Floats
    to_trail: Floats

    @classmethod
    def of(
        cls,
        strengths: Floats,
        deviations: Floats,
        gap_deviations: Floats,
        freedom: Floats,
        islands: Integers,
        confidence: float,
        gap_freedom: Floats | None = None,
    ) -> Self:
        """Holm's method for each label and direction, among the labels that could contend.

        A label that is far behind cannot be mistaken for a better one, so it need not share in the
        risk of an error. Dividing the p-values of the others by `_CONTENDING` pays for that choice.
        """
        tail, m = (1 - confidence) / 2, len(strengths)
        gap_freedom = freedom if gap_freedom is None else gap_freedom
        to_lead = to_trail = -stdtrit(gap_freedom, tail / (m - 1))
        if gap_deviations.size:
            is_open = (islands[:, None] == islands) & ~np.eye(m, dtype=bool)
            leads = (strengths[:, None] - strengths) / np.where(is_open, gap_deviations, 1)
            contends = leads > -ndtri(_CONTENDING)
            while True:
                is_open &= leads <= np.maximum.outer(to_lead, to_trail)
                shared_by = [
                    np.minimum(is_open.sum(axis), (is_open & contends).sum(axis) / _CONTENDING)
                    for axis in (1, 0)
                ]
                to_lead, to_trail = -stdtrit(gap_freedom, tail / np.maximum(shared_by, 1))
                if not (is_open & (leads > np.maximum.outer(to_lead, to_trail))).any():
                    break
        return cls(deviations, gap_deviations, freedom, islands, to_lead, to_trail)

    def deviations_from(self, label: int) -> Floats:
        """The standard error of each label's gap to this one."""
        if self.gap_deviations.size:
            return np.asarray(self.gap_deviations[label], float)
        found: Floats = np.hypot(self._apart, self._apart[label])
        found[label] = 0
        return found

    def between(self, label: int, strengths: Floats) -> Floats:
        """The margin of each label's gap to this one. It is infinite if no votes join them."""
        if self.gap_deviations.size:
            leading = np.maximum(self.to_lead[label], self.to_trail)
            trailing = np.maximum(self.to_lead, self.to_trail[label])
            factors = np.where(strengths[label] > strengths, leading, trailing)
            margins = factors * self.gap_deviations[label]
        else:
            margins = np.hypot(self._reaches, self._reaches[label])
        return np.asarray(np.where(self.islands == self.islands[label], margins, np.inf))

    def verdicts(self, label: int, strengths: Floats) -> Integers:
        """1 for each label that this one is clearly better than, -1 if clearly worse, else 0."""
        gaps, margins = strengths[label] - strengths, self.between(label, strengths)
        return np.select([gaps > margins, gaps < -margins], [1, -1], 0)

    def ranges(self, strengths: Floats) -> tuple[Integers, Integers]:
        """Each label's best and worst position, which its `verdicts` leave."""
        m = len(strengths)
        if self.gap_deviations.size:
            verdicts = np.array([self.verdicts(label, strengths) for label in range(m)])
            return 1 + (verdicts < 0).sum(axis=1), m - (verdicts > 0).sum(axis=1)
        # The islands are laid far apart on one line, so that sorting serves them all at once.
        reaches = self._reaches
        width = 2 * (np.ptp(strengths) + 2 * reaches.max())
        places = self.islands * width + strengths - strengths.min() + width / 4
        order = np.argsort(places)
        places, reaches, starts = places[order], reaches[order], self.islands[order] * width
        better, worse = np.zeros((2, m), np.int64)
        for reach in np.unique(reaches):
            others, margins = places[reaches == reach], np.hypot(reaches, reach)
            better += others.searchsorted(starts + width) - others.searchsorted(
                places + margins, "right"
            )
            worse += others.searchsorted(places - margins) - others.searchsorted(starts)
        return (1 + better)[order.argsort()], (m - worse)[order.argsort()]

    @cached_property
    def _apart(self) -> Floats:
        """Each label's part of a gap's standard error. Centring took a little from `deviations`."""
        m = len(self.deviations)
        return np.asarray(self.deviations * np.sqrt(m / (m - 1)))

    @cached_property
    def _reaches(self) -> Floats:
        reaches = np.maximum(self.to_lead * self._apart, 1e-12)
        return np.asarray(_STEP ** np.ceil(np.log(reaches) / np.log(_STEP)))
