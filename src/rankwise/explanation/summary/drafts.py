"""Draft rules by a beam search, on a few thousand rows whose values are cut into cells."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.kernels import kernel
from rankwise.explanation.binning.attributes import Attribute
from rankwise.explanation.summary.evidence import evidence
from rankwise.rules.conditions import Condition, Equals, Interval, Missing

Part = tuple[int, int, int]  # A column, and a range of its cells.

_BEAMS = (8, 32)  # The narrowest and the widest.
_CELLS_SCANNED = 16_000_000  # A table with fewer rows or columns gets a wider beam.
_N_CELLS = 64
_RARE, _MISSING = _N_CELLS - 2, _N_CELLS - 1  # Rare categories share a cell, which is never chosen.
_SECOND_BOUND = 4.0  # The evidence that it must add.


@dataclass(frozen=True)
class Draft:
    conditions: tuple[Condition, ...]
    evidence: float


class Cells:
    """Each row's cell in each column: an interval between round edges, a category, or missing."""

    def __init__(self, attributes: list[Attribute], categorical: Collection[str]) -> None:
        """Each attribute tallies the rows of both ends first, and those of the middle second."""
        self.names = [attribute.name for attribute in attributes]
        self.ordered = np.array([name not in categorical for name in self.names])
        self.marks: list[list[Any]] = []  # For each column, its bounds or its values.
        codes = np.empty((len(attributes), len(attributes[0].values)), np.uint8)
        for attribute, ordered, cells in zip(attributes, self.ordered, codes, strict=True):
            levels = attribute.levels
            if ordered:
                edges = attribute.edges(None)
                self.marks.append([None, *edges.tolist(), None])
                cells[:] = 0
                for edge in edges:
                    cells += attribute.values >= edge
            else:
                common = np.argsort(-np.diff(attribute.below[0]), kind="stable")[:_RARE]
                values = attribute.categories or levels.tolist()
                self.marks.append([values[k] for k in common])
                cells[:] = _RARE
                for cell, k in enumerate(common):
                    cells[attribute.values == levels[k]] = cell
            if attribute.missing is not None:
                cells[attribute.missing] = _MISSING
        self.by_column, self.by_row = codes, np.ascontiguousarray(codes.T)
        self.n_cells = np.array([len(marks) for marks in self.marks]) - self.ordered

    def condition(self, part: Part) -> Condition:
        column, first, stop = part
        name, marks = self.names[column], self.marks[column]
        if first == _MISSING:
            return Missing(name)
        if self.ordered[column]:
            return Interval(name, marks[first], marks[stop])
        return Equals(name, marks[first])


def grow(cells: Cells, is_own: Mask, weights: Floats, left: Mask, max_length: int) -> list[Draft]:
    """The best few rules of each length on the rows that are `left`, best first."""
    totals = weights[left & is_own].sum(), weights[left & ~is_own].sum()
    n_columns = len(cells.names)
    width = int(np.clip(_CELLS_SCANNED // cells.by_row.size, *_BEAMS))
    scores, ranges = np.empty(n_columns), np.empty((n_columns, 2), np.int64)
    beam: list[tuple[frozenset[Part], NDArray[np.intp], float]]
    beam, drafts = [(frozenset(), np.flatnonzero(left), 0.0)], []
    for _ in range(max_length):
        children: dict[frozenset[int], tuple[float, frozenset[Part], Part, NDArray[np.intp]]] = {}
        for parts, rows, so_far in beam:
            given = cells.by_row, cells.n_cells, cells.ordered, is_own, weights
            _best_parts(*given, rows, *totals, scores, ranges)
            used = frozenset(part[0] for part in parts)
            scores[list(used)] = 0
            for column in np.argsort(-scores, kind="stable")[:width].tolist():
                key, score = used | {column}, float(scores[column])
                if score > max(so_far + 1, children[key][0] if key in children else 0):
                    children[key] = score, parts, (column, *ranges[column].tolist()), rows
        beam = []
        for score, parts, part, rows in sorted(children.values(), key=lambda c: -c[0])[:width]:
            codes = cells.by_column[part[0]][rows]
            beam.append((parts | {part}, rows[(codes >= part[1]) & (codes < part[2])], score))
            drafts.append(Draft(tuple(map(cells.condition, sorted(parts | {part}))), score))
    return sorted(drafts, key=lambda draft: -draft.evidence)


@kernel
def _best_parts(
    by_row: NDArray[np.uint8],
    n_cells: Integers,
    ordered: Mask,
    is_own: Mask,
    weights: Floats,
    rows: NDArray[np.intp],
    all_own: float,
    all_rest: float,
    scores: Floats,
    ranges: Integers,
) -> None:
    """For each column, the range of cells that gives the most evidence if `rows` are cut to it."""
    n_columns = by_row.shape[1]
    sums = np.zeros((2, n_columns, _N_CELLS + 1), np.float32)  # A spare cell staggers cache lines.
    for row in rows:
        side, weight = np.uint64(is_own[row]), np.float32(weights[row])
        for column in range(n_columns):
            sums[side, column, by_row[row, column]] += weight

    for column in range(n_columns):
        rest, own, n = sums[0, column], sums[1, column], n_cells[column]
        best = evidence(own[_MISSING], rest[_MISSING], all_own, all_rest)
        first, stop = _MISSING, _MISSING + 1
        here_own = here_rest = 0.0
        for cell in range(n):
            here_own, here_rest = here_own + own[cell], here_rest + rest[cell]
        under_own = under_rest = 0.0
        # The run of cells with the highest leverage is the one interval tried with two bounds.
        run_own = run_rest = peak = peak_own = peak_rest = 0.0
        run_first = peak_first = peak_stop = 0
        for cell in range(n):
            if not ordered[column]:
                score = evidence(own[cell], rest[cell], all_own, all_rest)
                if score > best:
                    best, first, stop = score, cell, cell + 1
                continue
            score = evidence(here_own - under_own, here_rest - under_rest, all_own, all_rest)
            if score > best:
                best, first, stop = score, cell, n
            under_own, under_rest = under_own + own[cell], under_rest + rest[cell]
            score = evidence(under_own, under_rest, all_own, all_rest)
            if score > best:
                best, first, stop = score, 0, cell + 1
            run_own, run_rest = run_own + own[cell], run_rest + rest[cell]
            lead = run_own * here_rest - run_rest * here_own
            if lead > peak:
                peak, peak_own, peak_rest = lead, run_own, run_rest
                peak_first, peak_stop = run_first, cell + 1
            elif lead <= 0:
                run_own, run_rest, run_first = 0.0, 0.0, cell + 1
        score = evidence(peak_own, peak_rest, all_own, all_rest) - _SECOND_BOUND
        if score > best:
            best, first, stop = score, peak_first, peak_stop
        scores[column], ranges[column, 0], ranges[column, 1] = best, first, stop
