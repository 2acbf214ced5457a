"""Find the one rule whose rows differ most from the other rows, by a beam search.

The correction counts every rule that could have been formed, and not only those that were scored.
So it holds however the search chooses among them.

Score many conditions at once, from the sums of the contrasts in each bin of each column.

A score approximates -2 log p. It only chooses rules: `significance.py` then tests them.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Mask, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import Map, kernel
from rankwise.subgroups.contrasts import Contrasts, Singles, contrasts_of, labels_scale, log_p_value
from rankwise.subgroups.inputs import Settings, WeightedRankings
from rankwise.subgroups.space import Column, Term

MIN_BEAM, MAX_BEAM = 6, 64
_BEAM_WORK = 1.5e9  # The additions that one length of rule should take.
_MAJORITY_COST = 6.0  # Of a rule and its complement, this makes the smaller one the segment.
_KEPT_OF_A_SCAN = 4
_MOST_TESTED = 12
_LEAST_SCORE_TESTED = -12.0  # Relative to the score that `alpha` needs.
_ZOOM_CUTS = 250
_ROUNDING_LOSS = 3.0  # The score that a threshold may lose to become rounder.

Terms = tuple[Term, ...]

Bins = NDArray[np.uint8]

BLOCK = 8  # The columns that are summed in one pass over the rows. Their sums stay in the cache.


@dataclass(frozen=True)
class Found:
    terms: Terms
    log_p: float  # Corrected for the whole search.


@dataclass(frozen=True)
class Space:
    """Every condition on the grid. The rows are in an order that depends only on their content."""

    columns: Sequence[Column]
    votes: WeightedRankings
    bins: Bins  # (columns, rows)
    ranges: Integers  # For each condition: its column, first bin and stop bin.
    costs: Floats  # The log of how many conditions each counts as, within its column.
    between_groups: Floats  # The share of each column's variation that lies between groups.

    @classmethod
    def of(cls, columns: Sequence[Column], votes: WeightedRankings) -> "Space":
        keys = [*votes.Y.T, votes.weights, *(column.ranks for column in columns)]
        order = np.lexsort(keys if votes.groups is None else [*keys, votes.groups])
        columns, votes = [replace(c, ranks=c.ranks[order]) for c in columns], votes.take(order)
        bins = np.empty((len(columns), len(order)), np.uint8)
        for row, column in zip(bins, columns, strict=True):
            row[:] = np.repeat(np.arange(len(column.starts) - 1), np.diff(column.starts))[
                column.ranks
            ]
        listing = [(j, *one) for j, column in enumerate(columns) for one in column.candidates()]
        table = np.array(listing).reshape(-1, 4)
        between = np.array([_share_between(row, votes.groups) for row in bins])
        return cls(
            columns, votes, bins, table[:, :3].astype(np.int64), np.log(table[:, 3]), between
        )

    def term(self, k: int) -> Term:
        column, first, stop = self.ranges[k].tolist()
        return Term(column, *self.columns[column].starts[[first, stop]].tolist())

    def meets(self, terms: Iterable[Term]) -> Mask:
        mask = np.ones(len(self.votes.Y), bool)
        for term in terms:
            mask &= self.columns[term.column].meets(term)
        return mask

    def highest_cost(self, terms: Terms, max_length: int) -> float:
        """The log of the largest correction that a rule on the same columns can have."""
        costs = [self.costs[self.ranges[:, 0] == term.column].max() for term in terms]
        return float(sum(costs)) + self.length_cost(len(terms), max_length)

    def length_cost(self, length: int, max_length: int) -> float:
        """The lengths share the level equally, and so do the sets of columns of one length."""
        n = len(self.columns)
        return math.log(min(max_length, n) * math.comb(n, length))


def _share_between(values: Bins, groups: Integers | None) -> float:
    """The intraclass correlation, from 0 to 1."""
    if groups is None or not (variance := values.var()):
        return 0.0
    sizes = np.bincount(groups)
    means = np.bincount(groups, values) / np.maximum(sizes, 1)
    within = ((values - means[groups]) ** 2).sum() / max(len(values) - np.count_nonzero(sizes), 1)
    return max(0.0, float(1 - within / variance))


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
        self.bins = np.ascontiguousarray(space.bins[:, active])
        self.scores: dict[tuple[int, ...], float] = {}
        self.extended: set[tuple[int, ...]] = set()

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

    def _cost(self, rule: tuple[int, ...], more: int = 0) -> float:
        own = float(self.space.costs[list(rule)].sum())
        return own + self.space.length_cost(len(rule) + more, self.settings.max_length)

    def _leaders(self) -> list[tuple[int, ...]]:
        return sorted(self.scores, key=lambda rule: (-self.scores[rule], rule))

    def _explore(self) -> None:
        work = self.bins.size * self.summands.table.shape[1] / 2
        work += 4 * len(self.space.ranges) * self.summands.table.shape[1]
        width = int(np.clip(_BEAM_WORK / work, MIN_BEAM, MAX_BEAM))
        beam: list[tuple[int, ...]] = [()]
        longest = min(self.settings.max_length, len(self.space.columns))
        for length in range(1, longest + 1):
            promising: dict[tuple[int, ...], float] = {}
            for parent in beam:
                scores = self._extend(parent)
                if length < longest:
                    scores = self._score(parent, is_final=False)[0] if self.is_avoiding else scores
                    for k in self._varied(scores, width):
                        promising[tuple(sorted((*parent, k)))] = scores[k]
            beam = sorted(promising, key=lambda rule: (-promising[rule], rule))[:width]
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
        for k in np.argsort(-scores, kind="stable").tolist():
            if len(chosen) == most or scores[k] == -np.inf:
                break
            j, first, stop = self.space.ranges[k].tolist()
            column = self.space.columns[j]
            side = first == 0, int(np.sign(stop - len(column.starts) + 2))
            chosen.setdefault((j, *side) if column.ordered else (j, first), k)
        return list(chosen.values())

    def _extend(self, parent: tuple[int, ...]) -> Floats:
        """Score `parent` with each condition added, and remember the best rules."""
        self.extended.add(parent)
        scores, shares = self._score(parent, is_final=True)
        final = scores - _MAJORITY_COST * (shares > 0.5)
        for k in np.argsort(-final, kind="stable")[:_KEPT_OF_A_SCAN].tolist():
            if final[k] > -np.inf:
                self.scores.setdefault(tuple(sorted((*parent, k))), final[k])
        return scores

    def _score(self, parent: tuple[int, ...], *, is_final: bool) -> tuple[Floats, Floats]:
        space, columns = self.space, self.space.ranges[:, 0]
        rows = np.flatnonzero(self._meets(map(space.term, parent)))
        summands = self.summands if is_final else replace(self.summands, max_avoided=1.0)

        def score_block(first: int) -> Floats:
            ranges = space.ranges[slice(*np.searchsorted(columns, [first, first + BLOCK]))]
            ranges = ranges - np.array([first, 0, 0], np.int64)
            return summands.scores(rows, self.bins[first : first + BLOCK], ranges)

        scores, shares = np.hstack(list(self.each(score_block, range(0, len(self.bins), BLOCK))))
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
            if not column.ordered or term.first == len(column.levels):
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
        ranks, place = column.ranks[self.active], int(np.searchsorted(column.starts, cut))
        low = max(1, column.starts[max(place - 3, 0)], other + 1 if other < cut else 0)
        high = column.starts[min(place + 3, len(column.starts) - 1)]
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
                return column.rank_of(column.round_bound(cuts[good[0]], cuts[good[-1]], cut))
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

    def scores(self, rows: Integers, bins: Bins, ranges: Integers) -> Floats:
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
    bins: TwoD[Bins],
    ranges: TwoD[Integers],
    n_labels: int,
    scale: float,
    min_rows: float,
    max_avoided: float,
    found: TwoD[Floats],
) -> None:
    """A contrast's squared z is sum² / (V * (1 - V / all V)), for the variance V of the range."""
    check_interrupt()
    width, n_columns = table.shape[1], len(bins)
    n, n_bins = width // 2 - 1, int(bins.max()) + 1
    below = np.zeros((n_columns, n_bins + 1, width))
    for r in rows:
        row = table[r]
        for column in range(n_columns):
            sums = below[column, bins[column, r] + 1]
            for c in range(width):
                sums[c] += row[c]
    for column in range(n_columns):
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
