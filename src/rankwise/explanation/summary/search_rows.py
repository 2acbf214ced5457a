"""The few thousand rows on which the summary is searched for, and the conditions to choose from.

A condition here may be any set of bins. So a column has at most 64 bins, of which the last two are
for the rare values and the missing ones, and a set of them is one word.
A set of rows is a Python integer with a bit for each row, which is quick to combine and to hash.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.explanation.binning.attributes import Attribute, gather
from rankwise.explanation.binning.candidates import is_categorical
from rankwise.explanation.ends.sample import Sample
from rankwise.explanation.ends.sizes import BOTTOM, MIDDLE, TOP
from rankwise.explanation.search.p_values import log_factorials
from rankwise.explanation.summary.objective import (
    MISSING,
    N_BINS,
    ONE_VALUE,
    RANGE,
    RARE,
    SET,
    BinCounter,
    best_bins,
    evidence,
    size_of,
    units_of,
)
from rankwise.reading.cells.words import Vocabulary, rows_with
from rankwise.rules.bitsets import Bits
from rankwise.rules.conditions import (
    Condition,
    Contains,
    Equals,
    Interval,
    Missing,
    Pair,
    PartInterval,
    PartOneOf,
)
from rankwise.rules.conditions.kinds import PARTS, as_floats, combine, part_codes
from rankwise.rules.grid import Bins, Codes, codes_between, encode
from rankwise.rules.pairing import Quantity
from rankwise.rules.privacy import FEWEST_ROWS

END_ROWS = 3_000  # The most rows of an end that its search sees.

_REST_ROWS = (6_000, 40_000)  # The most of the other rows, in a wide table and in a narrow one.
_REST_CELLS = 500_000
_END_EDGES, _OTHER_EDGES = 16, 28  # At the quantiles of each end, and of all rows.

MAX_PAIRED = 24  # Of which every pair is tried.
MAX_PARTNERED = 500  # Columns that are also tried with the one that is most correlated with them.

_PAIR_OWN_ROWS, _PAIR_REST_ROWS = 500, 1_500
_N_BOUNDS = 16

_COPY, _COPY_ROWS = 0.95, 1_000  # The correlation of near copies, and the rows to measure it on.

Part = tuple[int, int]  # A condition: the index of a binned column, and a bit for each bin.
Draft = tuple[Part, ...]  # A rule, with its parts sorted.
Drafts = tuple[Draft, ...]  # A summary.


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """A column, a part of a date, a pair of columns or a word, with each row's bin."""

    bins: Bins
    choice: int  # RANGE, ONE_VALUE or SET.
    codes: Codes
    n_values: int  # How many distinct values it has, where missing counts as one.

    @property
    def n_bins(self) -> int:
        """Without the bins of the rare values and the missing ones."""
        return self.bins.n_bins if self.choice == RANGE else len(self.bins.values)

    @property
    def is_derived(self) -> bool:
        return self.bins.derived is not None

    @property
    def template(self) -> Condition:
        """A condition on it, whose bounds or values mean nothing."""
        name = self.bins.name
        plain = Interval(name, None, None) if self.choice == RANGE else Equals(name, "")
        return self.bins.derived or plain

    def condition(self, chosen: int) -> Condition:
        """The condition that selects the bins whose bits are set."""
        if chosen >> MISSING:
            return Missing(self.bins.name)
        if self.choice == RANGE:
            return self.bins.condition((chosen & -chosen).bit_length() - 1, chosen.bit_length())
        taken = [k for k in range(self.n_bins) if chosen >> k & 1]
        return self.bins.any_of(taken, with_rare=bool(chosen >> RARE))


class SearchRows:
    """Both ends search among the same rows, so that each column is binned once."""

    def __init__(
        self,
        sample: Sample,
        features: pl.DataFrame,
        attributes: list[Attribute],
        rng: np.random.Generator,
        vocabularies: Mapping[str, Vocabulary] | None = None,
    ) -> None:
        self.totals = np.bincount(sample.sides, sample.weights, minlength=3)
        self.held = np.bincount(sample.sides, minlength=3)
        self.most_rest = int(np.clip(_REST_CELLS // features.width, *_REST_ROWS))
        top, bottom, middle = np.maximum(self._wanted(TOP), self._wanted(BOTTOM)).tolist()
        some = sample.thinned((top, bottom, middle), rng)
        self.sides, self.groups = some.sides, some.groups
        self.shuffled = rng.permutation(len(some.rows))
        self.frame = pl.DataFrame(gather(features, some.rows))
        self.attributes, self.vocabularies = attributes, vocabularies or {}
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
        """The table's columns and, if `kinds` asks for them, parts of dates and single words."""
        plain = [
            _for_sets(column) if "sets" in kinds and allows_sets(attribute) else column
            for column, attribute in zip(self._plain, self.attributes, strict=True)
        ]
        dates = self._date_parts if "dates" in kinds else []
        return plain + dates + (self._words if "words" in kinds else [])

    def ranges(
        self, name: str, values: NDArray[Any], missing: Mask | None, pair: Pair | None = None
    ) -> BinnedColumn:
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
        codes = codes_between(values, edges)
        if has_gaps := missing is not None and bool(missing.any()):
            codes[missing] = MISSING
        return BinnedColumn(
            Bins.of_edges(name, edges.tolist(), pair), RANGE, codes, n_values + has_gaps
        )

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
            binned = self.ranges(name, values, missing)
            if binned.n_bins > 2 or not is_categorical(attribute):
                return binned
            known = values if missing is None else values[~missing]
            levels = [known.min().item(), *binned.bins.bounds[1:-1]] if len(known) else []
            if known.dtype.kind == "f" and np.isinf(levels).any():
                return binned
            return replace(binned, bins=Bins.of_values(name, levels), choice=ONE_VALUE)
        known = np.ones(len(values), bool) if missing is None else ~missing
        in_ends = np.bincount(
            values[known].astype(np.intp), self.sides[known] != MIDDLE, len(categories)
        )
        common = np.sort(np.argsort(-in_ends, kind="stable")[:RARE])
        ranks = np.where(known, values.astype(np.intp), len(categories))
        bins, codes = _naming(name, categories, ranks, common, len(categories))
        return BinnedColumn(bins, ONE_VALUE, codes, len(categories) + (missing is not None))

    @cached_property
    def _words(self) -> list[BinnedColumn]:
        """A column for each tag or word, whose one named bin holds the rows that have it."""
        found = []
        for name, (split, parts) in self.vocabularies.items():
            for part, rows in zip(parts, rows_with(self.frame[name], split, parts), strict=True):
                codes = np.full(self.frame.height, RARE, np.uint8)
                codes[rows.to_numpy()] = 0
                bins = Bins.of_values(name, [part])._replace(derived=Contains(name, part, split))
                found.append(BinnedColumn(bins, ONE_VALUE, codes, len(parts)))
        return found

    @cached_property
    def _date_parts(self) -> list[BinnedColumn]:
        found = []
        for attribute in self.attributes:
            column = self.frame[attribute.name]
            if attribute.categories is not None or column.dtype not in (pl.Date, pl.Datetime):
                continue
            for part, levels in PARTS.items():
                name, parts = column.name, part_codes(column, part)
                if parts.drop_nulls().n_unique() < 2:
                    continue
                codes = parts.fill_null(MISSING).to_numpy().astype(np.uint8)
                as_set = PartOneOf(name, levels[:1], False, part)
                bins = Bins.of_values(name, levels)._replace(derived=as_set)
                found.append(BinnedColumn(bins, SET, codes, len(levels)))
                if part == "hour":
                    bins = Bins.of_edges(name, levels[1:], PartInterval(name, None, None))
                    found.append(BinnedColumn(bins, RANGE, codes, len(levels)))
        return found


class Known(NamedTuple):
    condition: Condition
    rows: int
    units: float
    size: int


class PartGrid(dict[Part, Known]):
    """Gives what is `Known` of a part, which is worked out when it is first asked for."""

    def __init__(self, rows: SearchRows, end: int, columns: list[BinnedColumn]) -> None:
        self.columns = columns
        self.index, self.n_own, self.weight = rows.of_end(end)
        self.every, self.own = (1 << len(self.index)) - 1, (1 << self.n_own) - 1
        self.other_end = as_rows(rows.sides[self.index] == 1 - end)
        names, self.groups = np.unique_inverse(rows.groups[self.index])
        self.n_groups = len(names)
        self._by_column = np.array([column.codes for column in columns]).take(self.index, axis=1)
        self._layout = np.array([(c.choice, c.n_bins, not c.is_derived) for c in columns], np.int64)
        self._units = np.array([units_of(column.template) for column in columns])
        self.log_factorials = log_factorials(3 * len(self.index))  # Enough for a resample.
        self._n_copies: dict[frozenset[int], int] = {}
        self._ranks: dict[int, Floats] = {}
        self._n_bytes = -(-len(self.index) // 64) * 8
        self._counted: tuple[Integers, BinCounter] | None = None  # For the columns last scanned.

    def __missing__(self, part: Part) -> Known:
        column, bins = part
        condition = self.columns[column].condition(bins)
        rows = as_rows(bin_table(bins).take(self._by_column[column]))
        self[part] = known = Known(condition, rows, units_of(condition), size_of(condition))
        return known

    def counts(self, rows: int) -> tuple[int, int]:
        """How many are in the end, and how many outside it."""
        own = (rows & self.own).bit_count()
        return own, rows.bit_count() - own

    def size(self, draft: Draft) -> int:
        return sum([self[part].size for part in draft])

    def as_words(self, rows: int) -> Bits:
        return np.frombuffer(bytearray(rows.to_bytes(self._n_bytes, "little")), np.uint64)

    def n_copies(self, columns: frozenset[int]) -> int:
        """How many pairs of these columns put the rows in nearly the same order, or its reverse."""
        if columns not in self._n_copies:
            if len(columns) == 2:
                one, other = map(self._standard_bins, columns)
                found = int(abs((one * other).sum()) >= _COPY)
            else:
                found = sum(self.n_copies(frozenset(two)) for two in combinations(columns, 2))
            self._n_copies[columns] = found
        return self._n_copies[columns]

    def _standard_bins(self, column: int) -> Floats:
        """Of some rows, with mean 0 and length 1. All 0 unless it is a plain ordered column."""
        if column not in self._ranks:
            bins = self._by_column[column, :: len(self.index) // _COPY_ROWS + 1].astype(float)
            known = (bins != MISSING) & (type(self.columns[column].template) is Interval)
            bins = (bins - bins[known].sum() / max(known.sum(), 1)) * known
            self._ranks[column] = bins / max(np.sqrt((bins**2).sum()), 1e-9)
        return self._ranks[column]

    def scan(
        self,
        rows: int,
        columns: Integers,
        terms: tuple[float, float, float, float, float],
        most_values: int,
    ) -> tuple[Floats, Bits]:
        """As `best_bins`: for each of the `columns`, a score and the bins that reach it."""
        if self._counted is None or self._counted[0] is not columns:
            self._counted = columns, BinCounter(self._by_column[columns].T, self.n_own)
        counts = self._counted[1].count(self.as_words(rows))
        layout, units = self._layout.take(columns, axis=0), self._units[columns]
        return best_bins(counts, layout, units, terms, most_values)


def as_rows(mask: Mask) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def best_pairs(
    rows: SearchRows, end: int, n_columns: int, n_kept: int, among: Collection[str] | None = None
) -> list[BinnedColumn]:
    """The pairs that predict the end best, compared with the better of their two columns.

    All pairs of the `n_columns` most predictive columns are tried, so the work stops growing with
    the table's width. Two columns that nearly copy each other may predict nothing alone while
    their difference does, so each column is also tried with its closest partner.
    """
    index, n_own, _ = rows.of_end(end)
    own, rest = _spread(index[:n_own], _PAIR_OWN_ROWS), _spread(index[n_own:], _PAIR_REST_ROWS)
    names = [
        column.bins.name
        for column in rows.columns(())
        if column.choice == RANGE and rows.frame[column.bins.name].dtype.is_numeric()
    ]
    names = [name for name in names if among is None or name in among]
    numbers = {name: as_floats(rows.frame[name]) for name in names}
    quantities = {name: Quantity.of(name, numbers[name]) for name in names}
    names = [n for n in names if quantities[n].kind != "code" and not np.isinf(numbers[n]).any()]
    if len(names) < 2:
        return []
    few = np.array([numbers[name][np.r_[own, rest]] for name in names])
    alone = np.array([_evidence(values, len(own)) for values in few])
    ranked = np.argsort(-alone, kind="stable")
    couples = {*combinations(sorted(ranked[:n_columns].tolist()), 2)}
    couples |= _partners(few, ranked[:MAX_PARTNERED], n_columns)
    tried = [
        (left, operator, right)
        for i, j in sorted(couples)
        for left, operator, right in _forms(few, i, j)
        if quantities[names[i]].allows(operator, quantities[names[j]])
    ]
    gains = [
        _evidence(combine(few[i], operator, few[j]), len(own)) - max(alone[i], alone[j])
        for i, operator, j in tried
    ]
    found = []
    for k in np.argsort(-np.array(gains), kind="stable")[:n_kept]:
        left, operator, right = names[tried[k][0]], tried[k][1], names[tried[k][2]]
        values = combine(numbers[left], operator, numbers[right])
        if not np.isinf(values).any():
            pair = Pair(left, None, None, operator, right)
            found.append(rows.ranges(left, values, np.isnan(values), pair))
    return found


def bin_table(bins: int) -> Mask:
    """For each bin, whether its bit is set."""
    return (np.uint64(bins) >> np.arange(N_BINS, dtype=np.uint64) & np.uint64(1)).astype(bool)


def allows_sets(attribute: Attribute) -> bool:
    return attribute.categories is not None


def _for_sets(column: BinnedColumn) -> BinnedColumn:
    """A set never names a value that hardly any row has, as that could identify them."""
    counts = np.bincount(column.codes, minlength=N_BINS)[: column.n_bins]
    kept = np.flatnonzero(counts >= FEWEST_ROWS)
    bins, codes = _naming(column.bins.name, column.bins.values, column.codes, kept, MISSING)
    return replace(column, bins=bins, choice=SET, codes=codes)


def _naming(
    name: str, values: Sequence[Any], ranks: NDArray[Any], named: Integers, missing_rank: int
) -> tuple[Bins, Codes]:
    """Give a bin to each of the `named` ranks. The rows of other ranks share the rare bin."""
    by_rank = np.full(missing_rank + 1, RARE, np.uint8)
    by_rank[named], by_rank[missing_rank] = np.arange(len(named)), MISSING
    codes = by_rank.take(ranks)
    return Bins.of_values(name, [values[k] for k in named], n_rare=int(RARE in codes)), codes


def _quantiles(rising: NDArray[Any], n: int) -> NDArray[Any]:
    """Evenly spaced values, from the lowest to the highest."""
    return rising[np.linspace(0, len(rising) - 1, n).astype(int)] if len(rising) else rising


def _spread(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return rows.take(np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=np.intp))


def _partners(few: Floats, columns: NDArray[np.intp], most: int) -> set[tuple[int, int]]:
    """The `most` closely correlated couples, of each column with its closest partner."""
    with np.errstate(all="ignore"):
        known = ~np.isnan(few[columns])
        values = np.where(known, few[columns], 0)
        values = (values - values.sum(axis=1, keepdims=True) / known.sum(axis=1)[:, None]) * known
        values = np.nan_to_num(
            values / np.linalg.norm(values, axis=1, keepdims=True), posinf=0, neginf=0
        )
    closeness = np.abs(values @ values.T).round(6)  # Rounded, so that threads cannot change it.
    np.fill_diagonal(closeness, -1)
    closest = np.argsort(-closeness.max(axis=1), kind="stable")[: 8 * most]
    couples = zip(
        columns[closest].tolist(), columns[closeness.argmax(axis=1)[closest]].tolist(), strict=True
    )
    return {(min(couple), max(couple)) for couple in couples}


def _forms(few: Floats, i: int, j: int) -> list[tuple[int, str, int]]:
    """A difference is written to be mostly positive. Of positive columns, one ratio is enough."""
    is_lower = 2 * np.count_nonzero(few[i] < few[j]) > few.shape[1]
    forms = [(j, "-", i) if is_lower else (i, "-", j), (i, "*", j)]
    if not (few[j] <= 0).any():
        return [*forms, (i, "/", j)]
    return [*forms, (j, "/", i), *([(i, "/", j)] if (few[i] <= 0).any() else [])]


def _evidence(values: Floats, n_own: int) -> float:
    """Of the best of a few one-sided bounds. The first `n_own` values are the end's."""
    own, rest = np.sort(values[:n_own]), np.sort(values[n_own:])
    known = [int(side.searchsorted(np.nan)) for side in (own, rest)]
    if not known[0]:
        return 0.0
    bounds = own[: known[0] : max(1, known[0] // _N_BOUNDS)]
    in_own, in_rest = (
        np.concatenate([side.searchsorted(bounds, "right"), n - side.searchsorted(bounds)])
        for side, n in zip((own, rest), known, strict=True)
    )
    counts = zip(in_own.tolist(), in_rest.tolist(), strict=True)
    return max(evidence(a, b, len(own), len(rest)) for a, b in counts)
