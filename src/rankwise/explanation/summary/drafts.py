"""Draft rules by a beam search, on a few thousand rows whose values are binned."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.kernels import kernel
from rankwise.explanation.binning.attributes import Attribute
from rankwise.explanation.summary.evidence import evidence
from rankwise.rules.conditions import Condition, Equals, Interval, Missing

Part = tuple[int, int, int]  # A column, and a range of its bins.

_BEAM_WIDTHS = (8, 32)  # The lowest and the highest.
_VALUES_SCANNED = 16_000_000  # A table with fewer rows or columns gets a wider beam.
_N_BINS = 64
_RARE, _MISSING = _N_BINS - 2, _N_BINS - 1  # Rare categories share a bin, which is never chosen.
_SECOND_BOUND = 4.0  # The evidence that an interval's second bound must add.


@dataclass(frozen=True)
class Draft:
    conditions: tuple[Condition, ...]
    evidence: float


class DraftBins:
    """Each row's bin in each column: an interval between round edges, a category, or missing."""

    def __init__(self, attributes: list[Attribute], categorical: Collection[str]) -> None:
        """Each attribute tallies the rows of both ends first, and those of the middle second."""
        self.names = [attribute.name for attribute in attributes]
        self.ordered = np.array([name not in categorical for name in self.names])
        self.values: list[list[Any]] = []  # For each column, its bounds or its categories.
        codes = np.empty((len(attributes), len(attributes[0].values)), np.uint8)
        for attribute, ordered, bins in zip(attributes, self.ordered, codes, strict=True):
            levels = attribute.levels
            if ordered:
                edges = attribute.edges(None)
                self.values.append([None, *edges.tolist(), None])
                bins[:] = 0
                for edge in edges:
                    bins += attribute.values >= edge
            else:
                common = np.argsort(-np.diff(attribute.below[0]), kind="stable")[:_RARE]
                known = attribute.categories or levels.tolist()
                self.values.append([known[k] for k in common])
                bins[:] = _RARE
                for code, k in enumerate(common):
                    bins[attribute.values == levels[k]] = code
            if attribute.missing is not None:
                bins[attribute.missing] = _MISSING
        self.by_column, self.by_row = codes, np.ascontiguousarray(codes.T)
        self.n_bins = np.array([len(levels) for levels in self.values]) - self.ordered

    def condition(self, part: Part) -> Condition:
        column, first, stop = part
        name, levels = self.names[column], self.values[column]
        if first == _MISSING:
            return Missing(name)
        if self.ordered[column]:
            return Interval(name, levels[first], levels[stop])
        return Equals(name, levels[first])


class _DraftData(NamedTuple):
    """What `_best_parts` reads."""

    by_row: NDArray[np.uint8]
    n_bins: Integers
    ordered: Mask
    is_own: Mask  # Which rows are in the end.
    weights: Floats
    all_own: float  # The weight of the rows not yet covered, in the end and outside it.
    all_rest: float


def draft_rules(
    bins: DraftBins, is_own: Mask, weights: Floats, left: Mask, max_length: int
) -> list[Draft]:
    """The best few rules of each length on the rows `left` uncovered, best first."""
    all_own, all_rest = weights[left & is_own].sum(), weights[left & ~is_own].sum()
    data = _DraftData(bins.by_row, bins.n_bins, bins.ordered, is_own, weights, all_own, all_rest)
    n_columns = len(bins.names)
    width = int(np.clip(_VALUES_SCANNED // bins.by_row.size, *_BEAM_WIDTHS))
    scores, ranges = np.empty(n_columns), np.empty((n_columns, 2), np.int64)
    beam: list[tuple[frozenset[Part], NDArray[np.intp], float]]
    beam, drafts = [(frozenset(), np.flatnonzero(left), 0.0)], []
    for _ in range(max_length):
        children: dict[frozenset[int], tuple[float, frozenset[Part], Part, NDArray[np.intp]]] = {}
        for parts, rows, so_far in beam:
            _best_parts(data, rows, scores, ranges)
            used = frozenset(part[0] for part in parts)
            scores[list(used)] = 0
            for column in np.argsort(-scores, kind="stable")[:width].tolist():
                key, score = used | {column}, float(scores[column])
                if score > max(so_far + 1, children[key][0] if key in children else 0):
                    children[key] = score, parts, (column, *ranges[column].tolist()), rows
        beam = []
        for score, parts, part, rows in sorted(children.values(), key=lambda c: -c[0])[:width]:
            codes = bins.by_column[part[0]][rows]
            beam.append((parts | {part}, rows[(codes >= part[1]) & (codes < part[2])], score))
            drafts.append(Draft(tuple(map(bins.condition, sorted(parts | {part}))), score))
    return sorted(drafts, key=lambda draft: -draft.evidence)


@kernel
def _best_parts(data: _DraftData, rows: NDArray[np.intp], scores: Floats, ranges: Integers) -> None:
    """For each column, the range of bins that gives the most evidence when it filters `rows`."""
    by_row, n_bins, ordered, is_own, weights, all_own, all_rest = data
    n_columns = by_row.shape[1]
    # The extra bin keeps the columns from competing for the same cache lines.
    sums = np.zeros((2, n_columns, _N_BINS + 1), np.float32)
    for row in rows:
        side, weight = np.uint64(is_own[row]), np.float32(weights[row])
        for column in range(n_columns):
            sums[side, column, by_row[row, column]] += weight

    for column in range(n_columns):
        rest, own, n = sums[0, column], sums[1, column], n_bins[column]
        best = evidence(own[_MISSING], rest[_MISSING], all_own, all_rest)
        first, stop = _MISSING, _MISSING + 1
        here_own = here_rest = 0.0
        for k in range(n):
            here_own, here_rest = here_own + own[k], here_rest + rest[k]
        under_own = under_rest = 0.0
        # The run of bins with the highest leverage is the one interval tried with two bounds.
        run_own = run_rest = peak = peak_own = peak_rest = 0.0
        run_first = peak_first = peak_stop = 0
        for k in range(n):
            if not ordered[column]:
                score = evidence(own[k], rest[k], all_own, all_rest)
                if score > best:
                    best, first, stop = score, k, k + 1
                continue
            score = evidence(here_own - under_own, here_rest - under_rest, all_own, all_rest)
            if score > best:
                best, first, stop = score, k, n
            under_own, under_rest = under_own + own[k], under_rest + rest[k]
            score = evidence(under_own, under_rest, all_own, all_rest)
            if score > best:
                best, first, stop = score, 0, k + 1
            run_own, run_rest = run_own + own[k], run_rest + rest[k]
            lead = run_own * here_rest - run_rest * here_own
            if lead > peak:
                peak, peak_own, peak_rest = lead, run_own, run_rest
                peak_first, peak_stop = run_first, k + 1
            elif lead <= 0:
                run_own, run_rest, run_first = 0.0, 0.0, k + 1
        score = evidence(peak_own, peak_rest, all_own, all_rest) - _SECOND_BOUND
        if score > best:
            best, first, stop = score, peak_first, peak_stop
        scores[column], ranges[column, 0], ranges[column, 1] = best, first, stop
