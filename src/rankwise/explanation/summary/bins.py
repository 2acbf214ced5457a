"""The few thousand rows on which the summary is searched for, with their values binned."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Mask
from rankwise.explanation.binning.attributes import Attribute, encode, gather
from rankwise.explanation.binning.candidates import is_categorical
from rankwise.explanation.ends.sample import Sample
from rankwise.explanation.ends.sizes import BOTTOM, MIDDLE, TOP
from rankwise.explanation.summary.scan import MISSING, N_BINS, ONE_VALUE, RANGE, RARE, SET
from rankwise.rules.conditions import (
    Bounded,
    Condition,
    Equals,
    Interval,
    Missing,
    OneOf,
    PartInterval,
    PartOneOf,
)
from rankwise.rules.conditions.dates import PARTS, part_codes
from rankwise.rules.privacy import FEWEST_ROWS

END_ROWS = 3_000  # The most rows of an end that its search sees.

_REST_ROWS = (6_000, 40_000)  # The most of the other rows, in a wide table and in a narrow one.
_REST_CELLS = 500_000
_END_EDGES, _OTHER_EDGES = 16, 28  # At the quantiles of each end, and of all rows.


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """A column, a part of a date or a pair of columns, with each row's bin."""

    template: Condition  # A condition on it, whose bounds or values are to be replaced.
    choice: int  # RANGE, ONE_VALUE or SET.
    levels: list[Any]  # The edges between its bins, or its categories.
    codes: NDArray[np.uint8]
    n_values: int  # How many distinct values it has, where missing counts as one.

    @property
    def n_bins(self) -> int:
        return len(self.levels) + (self.choice == RANGE)

    @property
    def is_derived(self) -> bool:
        return type(self.template) not in (Equals, Interval)

    def condition(self, bins: int) -> Condition:
        """The condition that selects the bins whose bits are set."""
        template, levels = self.template, self.levels
        if bins >> MISSING:
            return Missing(template.column)
        if isinstance(template, Bounded):
            edges = [None, *levels, None]
            first = (bins & -bins).bit_length() - 1
            return replace(template, low=edges[first], high=edges[bins.bit_length()])
        taken = [level for k, level in enumerate(levels) if bins >> k & 1]
        negated = bool(bins >> RARE)
        named = [level for level in levels if level not in taken] if negated else taken
        if isinstance(template, PartOneOf):
            return replace(template, values=tuple(named), negated=negated)
        if len(taken) == 1 and not (negated and RARE in self.codes):
            return Equals(template.column, taken[0])
        return OneOf(template.column, tuple(named), negated)


class SearchRows:
    """Both ends search among the same rows, so that each column is binned once."""

    def __init__(
        self,
        sample: Sample,
        features: pl.DataFrame,
        attributes: list[Attribute],
        rng: np.random.Generator,
    ) -> None:
        self.totals = np.bincount(sample.sides, sample.weights, minlength=3)
        self.held = np.bincount(sample.sides, minlength=3)
        self.most_rest = int(np.clip(_REST_CELLS // features.width, *_REST_ROWS))
        top, bottom, middle = np.maximum(self._wanted(TOP), self._wanted(BOTTOM)).tolist()
        some = sample.thinned((top, bottom, middle), rng)
        self.sides, self.groups = some.sides, some.groups
        self.shuffled = rng.permutation(len(some.rows))
        self.frame = pl.DataFrame(gather(features, some.rows))
        self.attributes = attributes
        self._in_ends = [np.flatnonzero(self.sides == end) for end in (TOP, BOTTOM)]
        self._plain = list(map(self._binned, attributes))

    def of_end(self, end: int) -> tuple[NDArray[np.intp], int, float]:
        """The rows for one end's search, its own first, and how many those are.

        The last value is the weight of each other row, where a row of the end weighs 1.
        """
        wanted, sides = self._wanted(end), self.sides[self.shuffled]
        parts = [np.sort(self.shuffled[sides == k][: wanted[k]]) for k in (end, 1 - end, MIDDLE)]
        n_own, rest = len(parts[0]), self.totals.sum() - self.totals[end]
        weight = rest / (len(parts[1]) + len(parts[2])) * n_own / self.totals[end]
        return np.concatenate(parts), n_own, float(weight)

    def columns(self, kinds: Collection[str]) -> list[BinnedColumn]:
        """The table's columns and, if `kinds` has "dates", the parts of its dates."""
        plain = [
            _for_sets(column) if "sets" in kinds and allows_sets(attribute) else column
            for column, attribute in zip(self._plain, self.attributes, strict=True)
        ]
        return plain + (self._date_parts if "dates" in kinds else [])

    def ranges(self, template: Bounded, values: NDArray[Any], missing: Mask | None) -> BinnedColumn:
        """Bin numbers or dates. The ends have edges of their own, as they may lie in a tail."""

        def known(rows: Any) -> NDArray[Any]:
            return np.sort(values[rows] if missing is None else values[rows][~missing[rows]])

        every = known(slice(None))
        edges = every[1:][every[1:] != every[:-1]]
        n_values = len(edges) + 1
        if n_values > RARE:
            picks = [_quantiles(known(rows), _END_EDGES) for rows in self._in_ends]
            edges = np.unique(np.concatenate([edges[:1], _quantiles(every, _OTHER_EDGES), *picks]))
            edges = edges[edges > every[0]]
        codes = np.zeros(len(values), np.uint8)
        for edge in edges:
            codes += (values >= edge).view(np.uint8)
        if has_gaps := missing is not None and bool(missing.any()):
            codes[missing] = MISSING
        return BinnedColumn(template, RANGE, edges.tolist(), codes, n_values + has_gaps)

    def _wanted(self, end: int) -> NDArray[np.int64]:
        """How many rows of each side one end's search sees. All outside it weigh the same."""
        others = [side for side in (1 - end, MIDDLE) if self.held[side]]
        totals = self.totals[others]
        weight = max(totals.sum() / self.most_rest, *(totals / self.held[others]))
        wanted: NDArray[np.int64] = np.ceil(self.totals / weight - 1e-6).astype(np.int64)
        wanted[end] = min(self.held[end], END_ROWS)
        return wanted

    def _binned(self, attribute: Attribute) -> BinnedColumn:
        name, column = attribute.name, self.frame[attribute.name]
        values, missing, categories = encode(column, categorical=attribute.categories is not None)
        if categories is None:
            binned = self.ranges(Interval(name, None, None), values, missing)
            if binned.n_bins > 2 or not is_categorical(attribute):
                return binned
            known = values if missing is None else values[~missing]
            levels = [known.min().item(), *binned.levels] if len(known) else []
            if known.dtype.kind == "f" and np.isinf(levels).any():
                return binned
            return replace(binned, template=Equals(name, ""), choice=ONE_VALUE, levels=levels)
        known = np.ones(len(values), bool) if missing is None else ~missing
        in_ends = np.bincount(
            values[known].astype(np.intp), self.sides[known] != MIDDLE, len(categories)
        )
        common = np.sort(np.argsort(-in_ends, kind="stable")[:RARE])
        bins = np.full(max(len(categories), 1), RARE, np.uint8)
        bins[common] = np.arange(len(common))
        codes = np.where(known, bins[values], np.uint8(MISSING))
        levels = [categories[k] for k in common]
        n_values = len(categories) + (missing is not None)
        return BinnedColumn(Equals(name, ""), ONE_VALUE, levels, codes, n_values)

    @cached_property
    def _date_parts(self) -> list[BinnedColumn]:
        found = []
        for attribute, column in zip(self.attributes, self.frame, strict=True):
            if attribute.categories is not None or column.dtype not in (pl.Date, pl.Datetime):
                continue
            for part, levels in PARTS.items():
                codes = part_codes(column, part)
                if codes.drop_nulls().n_unique() < 2:
                    continue
                bins = codes.fill_null(MISSING).to_numpy().astype(np.uint8)
                as_set = PartOneOf(column.name, levels[:1], False, part)
                found.append(BinnedColumn(as_set, SET, list(levels), bins, len(levels)))
                if part == "hour":
                    as_range = PartInterval(column.name, None, None)
                    found.append(BinnedColumn(as_range, RANGE, list(levels[1:]), bins, len(levels)))
        return found


def allows_sets(attribute: Attribute) -> bool:
    return attribute.categories is not None


def _for_sets(column: BinnedColumn) -> BinnedColumn:
    """A set never names a value that hardly any row has, as that could identify them."""
    counts = np.bincount(column.codes, minlength=N_BINS)[: len(column.levels)]
    kept = np.flatnonzero(counts >= FEWEST_ROWS)
    bins = np.full(N_BINS, RARE, np.uint8)
    bins[kept], bins[MISSING] = np.arange(len(kept)), MISSING
    levels = [column.levels[k] for k in kept]
    return replace(column, choice=SET, levels=levels, codes=bins[column.codes])


def bin_table(bins: int) -> Mask:
    """For each bin, whether its bit is set."""
    return (np.uint64(bins) >> np.arange(N_BINS, dtype=np.uint64) & np.uint64(1)).astype(bool)


def _quantiles(rising: NDArray[Any], n: int) -> NDArray[Any]:
    """Evenly spaced values, from the lowest to the highest."""
    return rising[np.linspace(0, len(rising) - 1, n).astype(int)] if len(rising) else rising
