"""Find the one rule whose rows differ most from the other rows, by a beam search.

The correction counts every rule that could have been formed, and not only those that were scored.
So it holds however the search chooses among them.

Many conditions are scored at once, from the sums of the contrasts in each bin of each column. A
score approximates -2 log p. It only chooses rules: `log_p_value` then tests them.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask, Singles, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import Map, kernel
from rankwise.rules.beam import Indices, beam_search, extended
from rankwise.rules.grid import Codes, Column, Term, sums_by_bin
from rankwise.subgroups.contrasts import Contrasts, contrasts_of, labels_scale, log_p_value
from rankwise.subgroups.inputs import Settings
from rankwise.subgroups.space import Space, Terms, round_bound

MIN_BEAM, MAX_BEAM = 6, 64
_BEAM_WORK = 1.5e9  # The additions that one length of rule should take.
_MAJORITY_COST = 6.0  # Of a rule and its complement, this makes the smaller one the segment.
_KEPT_OF_A_SCAN = 4
_MOST_TESTED = 12
_LEAST_SCORE_TESTED = -12.0  # Relative to the score that `alpha` needs.
_ZOOM_CUTS = 250
_ROUNDING_LOSS = 3.0  # The score that a threshold may lose to become rounder.

BLOCK = 8  # The columns that are summed in one pass over the rows. Their sums stay in the cache.


@dataclass(frozen=True)
class Found:
    terms: Terms
    log_p: float  # Corrected for the whole search.


class Search:
    """One search among the `active` rows. A rule here is a tuple of indices into `space.ranges`."""

    def __init__(
        self, space: Space, active: Mask, avoided: Mask, settings: Settings, each: Map
    ) -> None:
        self.space, self.active, self.settings, self.each = space, active, settings, each
        votes = space.votes.take(active)
        self.contrasts = contrasts_of(votes)
        self.summands = Summands.of(
            self.contrasts, votes.copies, avoided[active], settings.min_rows
        )
        # A rule that must avoid some rows may still start with a condition that does not.
        self.is_avoiding = bool(avoided[active].any())
        self.codes = np.ascontiguousarray(space.codes[:, active])
        self.scores: dict[Indices, float] = {}
        self.extended: set[Indices] = set()

    def best(self) -> Found | None:
        """The significant rule of the highest score, with its thresholds moved off the grid."""
        self._explore()
        log_alpha = math.log(self.settings.alpha)
        for rule in self._leaders()[:_MOST_TESTED]:
            if self.scores[rule] < _LEAST_SCORE_TESTED - 2 * log_alpha:
                break
            terms = tuple(map(self.space.term, rule))
            log_p = log_p_value(self.contrasts, self._meets(terms)) + self._cost(rule)
            if log_p <= log_alpha:
                return Found(self._refined(terms), log_p)
        return None

    def _meets(self, terms: Iterable[Term]) -> Mask:
        return self.space.meets(terms)[self.active]

    def _cost(self, rule: Indices, more: int = 0) -> float:
        own = float(self.space.costs[list(rule)].sum())
        return own + self.space.length_cost(len(rule) + more, self.settings.max_length)

    def _leaders(self) -> list[Indices]:
        return sorted(self.scores, key=lambda rule: (-self.scores[rule], rule))

    def _explore(self) -> None:
        work = self.codes.size * self.summands.table.shape[1] / 2
        work += 4 * len(self.space.ranges) * self.summands.table.shape[1]
        width = int(np.clip(_BEAM_WORK / work, MIN_BEAM, MAX_BEAM))
        longest = min(self.settings.max_length, len(self.space.columns))

        def additions(parent: Indices) -> dict[int, float]:
            scores = self._extend(parent)
            if len(parent) + 1 == longest:
                return {}
            if self.is_avoiding:
                scores = self._score(parent, is_final=False)[0]
            return {k: scores[k] for k in self._varied(scores, width)}

        beam_search(additions, longest, width, tie_break=lambda rule: rule)
        # Replace one condition of the best rule at a time, until none gains.
        while parents := [
            rule[:k] + rule[k + 1 :]
            for rule in self._leaders()[:1]
            for k in range(len(rule))
            if rule[:k] + rule[k + 1 :] not in self.extended
        ]:
            self._extend(parents[0])

    def _varied(self, scores: Floats, most: int) -> list[int]:
        """The best conditions, but only one for each side of an ordered column, and one band."""
        chosen: dict[tuple[int, ...], int] = {}
        layouts = [(column.is_ordered, column.bins.n_bins) for column in self.space.columns]
        for k in np.argsort(-scores, kind="stable").tolist():
            if len(chosen) == most or scores[k] == -np.inf:
                break
            j, first, stop = self.space.ranges[k].tolist()
            is_ordered, n_bins = layouts[j]
            side = first == 0, stop >= n_bins, stop > n_bins
            chosen.setdefault((j, *side) if is_ordered else (j, first), k)
        return list(chosen.values())

    def _extend(self, parent: Indices) -> Floats:
        """Score `parent` with each condition added, and remember the best rules."""
        self.extended.add(parent)
        scores, shares = self._score(parent, is_final=True)
        final = scores - _MAJORITY_COST * (shares > 0.5)
        for k in np.argsort(-final, kind="stable")[:_KEPT_OF_A_SCAN].tolist():
            if final[k] > -np.inf:
                self.scores.setdefault(extended(parent, k), final[k])
        return scores

    def _score(self, parent: Indices, *, is_final: bool) -> tuple[Floats, Floats]:
        space, columns = self.space, self.space.ranges[:, 0]
        rows = np.flatnonzero(self._meets(map(space.term, parent)))
        summands = self.summands if is_final else replace(self.summands, max_avoided=1.0)

        def score_block(first: int) -> Floats:
            ranges = space.ranges[slice(*np.searchsorted(columns, [first, first + BLOCK]))]
            ranges = ranges - np.array([first, 0, 0], np.int64)
            return summands.scores(rows, self.codes[first : first + BLOCK], ranges)

        scores, shares = np.hstack(list(self.each(score_block, range(0, len(self.codes), BLOCK))))
        taken = columns[list(parent)]
        between = space.between_groups.clip(space.between_groups[taken].max(initial=0))
        scores /= (1 + (self.contrasts.inflation - 1) * between)[columns]
        scores -= 2 * (space.costs + self._cost(parent, more=1))
        scores[(columns == taken[:, None]).any(axis=0)] = -np.inf
        return scores, shares

    def _refined(self, terms: Terms) -> Terms:
        """Move each threshold to where it separates best. The test is not repeated."""
        refined = list(terms)
        for k, term in enumerate(terms):
            column = self.space.columns[term.column]
            if not column.is_ordered or term.first == len(column.levels):
                continue
            rows = np.flatnonzero(self._meets(refined[:k] + refined[k + 1 :]))
            move = partial(self._best_cut, column, rows)
            if term.first:
                term = term._replace(first=move(term.first, term.stop))
            if term.stop < len(column.levels):
                term = term._replace(stop=move(term.stop, term.first))
            refined[k] = term
        return tuple(refined)

    def _best_cut(self, column: Column, rows: Integers, cut: int, other: int) -> int:
        """The roundest cut near `cut` that scores almost the best, with the `other` end fixed."""
        ranks, on_grid = column.ranks[self.active], column.bins.starts
        place = int(np.searchsorted(on_grid, cut))
        low = max(1, on_grid[max(place - 3, 0)], other + 1 if other < cut else 0)
        high = on_grid[min(place + 3, len(on_grid) - 1)]
        high = min(high, len(column.levels) - 1, other - 1 if other > cut else high)
        while True:
            cuts = np.union1d(np.linspace(low, high, _ZOOM_CUTS).round().astype(np.int64), [cut])
            starts = np.union1d(cuts, [other])
            bins = np.searchsorted(starts, ranks, side="right").astype(np.uint8)
            ends = np.broadcast_arrays(*(np.searchsorted(starts, x) + 1 for x in (cuts, other)))
            ranges = np.column_stack([np.zeros_like(cuts), np.minimum(*ends), np.maximum(*ends)])
            scores = self.summands.scores(rows, bins[None], ranges)[0]
            good = np.flatnonzero(scores >= scores.max() - _ROUNDING_LOSS)
            cut = int(cuts[scores.argmax()])
            closer = cuts[max(good[0] - 1, 0)], cuts[min(good[-1] + 1, len(cuts) - 1)]
            if high - low < _ZOOM_CUTS or 2 * (closer[1] - closer[0]) > high - low:
                bound = round_bound(column, cuts[good[0]], cuts[good[-1]], cut)
                return int(np.searchsorted(column.levels, np.array(bound, column.levels.dtype)))
            low, high = closer


@dataclass(frozen=True)
class Summands:
    """What a row adds to a bin: its contrasts, their variances, its count, and that if avoided."""

    table: Singles  # (rows, 2 * contrasts + 2)
    totals: Floats
    n_labels: int
    scale: float
    min_rows: float
    max_avoided: float = 0.1  # The share of a rule's rows that may be among those to avoid.

    @classmethod
    def of(cls, c: Contrasts, copies: Floats, avoided: Mask, min_rows: int) -> "Summands":
        n = c.values.shape[1]
        table = np.empty((len(copies), 2 * n + 2), np.float32)
        np.multiply(c.values, c.weights.astype(np.float32)[:, None], out=table[:, :n])
        squared = (c.squared_weights / 3).astype(np.float32)[:, None]
        np.multiply(c.values**2 + 2 * c.variances, squared, out=table[:, n:-2])
        table[:, -2], table[:, -1] = copies, copies * avoided
        totals = table.sum(axis=0, dtype=np.float64)
        return cls(table, totals, c.n_labels, labels_scale(c), float(min_rows))

    def scores(self, rows: Integers, bins: Codes, ranges: Integers) -> Floats:
        """Score those of the `rows` that are in each range, against all other rows.

        `bins` is (columns, rows), with at most `BLOCK` columns. A range is (column, first bin, stop
        bin). Return (2, ranges): the scores, and the shares of all rows. A range that leaves too
        few rows on either side, or has too many avoided ones, scores -inf.
        """
        found = np.empty((2, len(ranges)))
        limits = self.n_labels, self.scale, self.min_rows, self.max_avoided
        _scan(self.table, self.totals, rows, bins, ranges, *limits, found)
        return found


@kernel
def _scan(
    table: TwoD[Singles],
    totals: Floats,
    rows: Integers,
    bins: TwoD[Codes],
    ranges: TwoD[Integers],
    n_labels: int,
    scale: float,
    min_rows: float,
    max_avoided: float,
    found: TwoD[Floats],
) -> None:
    """A contrast's squared z is sum² / (V * (1 - V / all V)), for the variance V of the range."""
    check_interrupt()
    width, below = table.shape[1], sums_by_bin(table, rows, bins)
    n, n_bins = width // 2 - 1, below.shape[1] - 1
    for column in range(len(bins)):
        for b in range(n_bins):
            for c in range(width):
                below[column, b + 1, c] += below[column, b, c]

    freedom, squares = n_labels / scale, np.empty(n)
    label_cost, pair_cost = 2 * math.log(n_labels), 2 * math.log(max(n - n_labels, 1))
    for k in range(len(ranges)):
        low = below[ranges[k, 0], min(ranges[k, 1], n_bins)]
        high = below[ranges[k, 0], min(ranges[k, 2], n_bins)]
        count, avoided = high[2 * n] - low[2 * n], high[2 * n + 1] - low[2 * n + 1]
        found[0, k], found[1, k] = -np.inf, count / totals[2 * n]
        if min(count, totals[2 * n] - count) < min_rows or avoided > max_avoided * count:
            continue
        for c in range(n):
            variance, whole = high[n + c] - low[n + c], totals[n + c] + 1e-300
            variance = abs(variance * (1 - variance / whole)) + 1e-9 * whole
            squares[c] = (high[c] - low[c]) ** 2 / variance
        label = pair = x = 0.0
        for c in range(n_labels):
            label = max(label, squares[c])
            x += squares[c] / scale
        for c in range(n_labels, n):
            pair = max(pair, squares[c])
        found[0, k] = max(label - label_cost, pair - pair_cost)
        if x > freedom:
            found[0, k] = max(found[0, k], x - freedom - (freedom - 1) * math.log(x / freedom))
