"""Choose each end's summary rules and its portrait, and measure them on the whole list.

The portrait is the paper's maximal description: the longest rule that most of an end meets.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rankwise.core.arrays import Mask
from rankwise.core.kernels import thread_map
from rankwise.explanation.binning.attributes import LONG
from rankwise.explanation.ends.sample import MAX_END, Sample, draw_sample
from rankwise.explanation.ends.sizes import BOTTOM, TOP
from rankwise.explanation.inputs.settings import EXTRA_KINDS, Settings
from rankwise.explanation.search.findings import Findings
from rankwise.explanation.summary.held_out import Optimism, optimism
from rankwise.explanation.summary.local_search import Search
from rankwise.explanation.summary.objective import MAX_RULES, SET, USUAL_SIZE, Objective, count_new
from rankwise.explanation.summary.sampled_table import (
    EndSummary,
    Hint,
    SampleColumns,
    SampledTable,
    Summary,
)
from rankwise.explanation.summary.search_rows import (
    MAX_PAIRED,
    BinnedColumn,
    Drafts,
    PartGrid,
    SearchRows,
    as_rows,
    best_pairs,
)
from rankwise.explanation.summary.stability import Resamples
from rankwise.explanation.summary.tuning import DraftTest, Rules, SummaryTest, Tuner, kind_of
from rankwise.rules import bitsets
from rankwise.rules.bitsets import Bits, count_differences
from rankwise.rules.conditions import Contains, meets_all
from rankwise.rules.rule import Rule

_LONGEST = 6  # With no `max_length`.
_N_RESTARTS = 8
_FEW_RESTARTS, _MANY_COLUMNS = 3, 100  # To save time, in a table with more columns than this.
_ACCURATE = 0.8  # The F-score that a summary needs, to have more than the usual conditions.
_N_PAIRS = 32
_RESTART_COLUMNS = 40  # The most promising of the first search.
_HINT_COLUMNS, _HINT_PAIRED, _HINT_PAIRS = 24, 8, 8
_HINT_GAIN, _HINT_PRICES = 0.05, 5  # A hint needs this gain in F, and that of so many conditions.

_WIDE, _NARROW = 40, 3  # Beam widths. The beam narrows for the long rules that near-copies give.
_WIDE_LEVELS = 12
_COPY = 0.02  # Copies disagree on at most this share of the rows that meet them, or that do not.


def summarize(findings: Findings) -> Summary:
    table, ends = findings.cut.table, findings.cut.ends
    attributes, settings = findings.binned.attributes, findings.settings
    names = findings.binned.names
    features, rng = table.frame[names], np.random.default_rng([settings.random_state, 0])
    sample = draw_sample(features, table, ends, rng)
    sampled = SampledTable(
        sample,
        SampleColumns(features, sample.rows),
        names,
        ends.sizes,
        n_rows=sum(ends.sizes) + int(ends.between.sum()),
        outcomes=None if table.target is None else table.target.values[sample.rows],
    )
    columns = sampled.columns
    if findings.cut.contrasts_ends and ends.between.any():  # Only the ends choose and test rules.
        sample = sample.without_middle()
        columns = SampleColumns(features, sample.rows)
    few, chosen_on = sample, columns
    if max(ends.sizes) > MAX_END:  # Rules are chosen on fewer rows, and then measured on all.
        few = sample.thinned((MAX_END, MAX_END, len(sample.rows)), rng)
        chosen_on = SampleColumns(features, few.rows)
    search_rows = SearchRows(few, features, attributes, rng, findings.binned.vocabularies)

    def summarize_end(end: int) -> EndSummary:
        if end == table.ranking.control:
            return EndSummary((), None, None, ())
        test = SummaryTest(sample, columns, findings, end)
        chooser = Chooser(search_rows, test, settings)
        chosen = chooser.rules(few, chosen_on)
        rules = tuple(
            replace(sampled.measured(rule, end, test.p_adjusted(rule)), stability=stability)
            for rule, stability in zip(chosen, chooser.stabilities(chosen), strict=True)
        )
        together = None
        if chosen:
            together = sampled.shares(sampled.columns.meets_any(chosen), end)
            if lost := chooser.optimism(chosen):
                n_others = search_rows.totals.sum() - ends.sizes[end]
                together = lost.applied_to(together, ends.sizes[end], n_others)
        return EndSummary(
            tuple(map(sampled.reworded, rules)),
            together,
            *_portrait(findings, sampled, chosen_on, end),
            hint=chooser.hint() if end == TOP else None,
        )

    with thread_map(min(settings.n_threads, 2) if sum(ends.sizes) >= LONG else 1) as each:
        top, bottom = each(summarize_end, (0, 1))
    return Summary(findings, sampled, chosen_on, (top, bottom))


class Chooser:
    """Searches on construction. The methods then use what it found."""

    drafts: Drafts

    def __init__(self, rows: SearchRows, test: SummaryTest, settings: Settings) -> None:
        self.rows, self.test, self.settings, self.end = rows, test, settings, test.end
        self.rng = np.random.default_rng([settings.random_state, 1, self.end])
        # If the end is most of the table, the other rows are weighted up to its size. Otherwise
        # the best rule would be one that selects nearly every row.
        n_own = rows.totals[self.end]
        self.rest_scale = max(1.0, float(n_own / (rows.totals.sum() - n_own)))
        is_the_rest = self.end == BOTTOM and settings.band is not None and settings.band.is_rest
        longest = min(settings.max_length or _LONGEST, _LONGEST)
        self.limits = 1 if is_the_rest else MAX_RULES, longest
        columns = rows.columns(settings.conditions)
        if "pairs" in settings.conditions:
            columns += best_pairs(rows, self.end, MAX_PAIRED, _N_PAIRS)
        self.grid = self._grid(columns)
        self.objective = Objective.of(self.grid.n_own, settings.precision_weight)
        n_restarts = (
            _FEW_RESTARTS if is_the_rest or len(rows.attributes) > _MANY_COLUMNS else _N_RESTARTS
        )
        self._find_drafts(n_restarts)
        is_long = sum(map(self.grid.size, self.drafts)) > USUAL_SIZE
        if is_long and self.search.f_score(self.search.meeting_any(self.drafts)) < _ACCURATE:
            self.objective = replace(self.objective, price_beyond_usual=1.0)  # More than any gain.
            self._find_drafts(n_restarts)
        if self.drafts:
            self.resamples = Resamples(self.search, partial(DraftTest, self.grid, test), self.rng)
            self.drafts = self.resamples.stablest(self.drafts)

    def _find_drafts(self, n_restarts: int) -> None:
        self.search: Search = self._search(self.grid, self.test)
        drafts = self.search.extended((), 1)
        self.search.columns = self._promising(drafts, _RESTART_COLUMNS)
        drafts = self.search.extended(drafts)
        self.drafts = self.search.restarted(drafts, n_restarts, self.rng)

    def rules(self, sample: Sample, columns: SampleColumns) -> Rules:
        """The drafts, tuned on these rows."""
        is_own = sample.sides == self.end
        weights = sample.weights * np.where(is_own, 1, self.rest_scale)
        weights *= self.objective.n_own / weights[is_own].sum()
        tuner = Tuner(columns, is_own, weights, self.objective)
        return tuner.tuned(self._conditions(self.drafts), self.test.passes)

    def optimism(self, rules: Rules) -> Optimism | None:
        """Choose again without some rows, by a shorter search, and see what is lost on those.

        Fewer rows often fail a test that all of them pass, so nothing is tested here. Instead, the
        search may have no more rules than these, and no longer ones.
        """
        grid, columns = self.grid, SampleColumns(self.rows.frame, self.grid.index)
        is_own, every_column = np.arange(len(grid.index)) < grid.n_own, np.arange(len(grid.columns))

        def selected_after_choosing_on(kept: Mask) -> Mask:
            objective = replace(self.objective, n_own=int(kept[is_own].sum()))
            limits = len(rules), max(map(len, rules))
            search = Search(grid, objective, lambda _: True, limits, every_column, as_rows(kept))
            drafts = self._conditions(search.extended((), 1))
            tuner = Tuner(columns, is_own, np.where(is_own, 1.0, grid.weight) * kept, objective)
            return columns.meets_any(tuner.tuned(drafts, lambda _: True))

        selected = columns.meets_any(rules)
        return optimism(selected, selected_after_choosing_on, is_own, grid.groups, self.rng)

    def stabilities(self, rules: Rules) -> list[float]:
        """The resamples have the search's coarse bounds, so a rule is judged as it was drafted."""
        rows = [as_rows(meets_all(rule, self.rows.frame)[self.grid.index]) for rule in rules]
        return [self.resamples.stability(self.resamples.nearest(one, self.drafts)) for one in rows]

    def hint(self) -> Hint | None:
        """Search again with every kind of condition, but on fewer columns and with no restart."""
        asked = self.settings.conditions
        if asked == EXTRA_KINDS:
            return None
        known = [self.grid.columns[k] for k in self._promising(self.drafts, _HINT_COLUMNS)]
        names = {name for column in known for name in column.template.columns}
        found = [c for c in self.rows.columns(EXTRA_KINDS) if c.choice == SET or c.is_derived]
        if "pairs" not in asked:
            found += best_pairs(self.rows, self.end, _HINT_PAIRED, _HINT_PAIRS, names)
        grid = self._grid(list({column.template: column for column in known + found}.values()))
        search = self._search(grid, self.test.with_kinds(EXTRA_KINDS))
        drafts = search.extended((), 1)
        gain = search.value(drafts) - max(map(self.search.value, self.search.optima))
        conditions = [grid[part].condition for draft in drafts for part in draft]
        new = [one for one in conditions if kind_of(one) not in (None, *asked)]
        if not new or gain < max(_HINT_GAIN, _HINT_PRICES * self.objective.price):
            return None
        return Hint(
            tuple(kind for kind in EXTRA_KINDS if kind in map(kind_of, new)),
            tuple(dict.fromkeys(str(c) if isinstance(c, Contains) else c.subject for c in new)),
            tuple(dict.fromkeys(name for one in new for name in one.columns)),
        )

    def _conditions(self, drafts: Drafts) -> Rules:
        return [[self.grid[part].condition for part in draft] for draft in drafts]

    def _grid(self, columns: list[BinnedColumn]) -> PartGrid:
        grid = PartGrid(self.rows, self.end, columns)
        grid.weight *= self.rest_scale
        return grid

    def _search(self, grid: PartGrid, test: SummaryTest) -> Search:
        is_allowed, columns = (
            DraftTest(grid, test, grid.every, times=1),
            np.arange(len(grid.columns)),
        )
        return Search(grid, self.objective, is_allowed, self.limits, columns, grid.every)

    def _promising(self, drafts: Drafts, most: int) -> np.ndarray:
        if len(self.grid.columns) <= most:
            return np.arange(len(self.grid.columns))
        used = [column for draft in drafts for column, _ in draft]
        best = [column for column, _ in self.search.promise.most_common(most)]
        return np.unique(np.array(used + best, np.int64))


def _portrait(
    findings: Findings, sampled: SampledTable, columns: SampleColumns, end: int
) -> tuple[Rule | None, tuple[Rule, ...]]:
    """An end's portrait and its traits. Its `p_adjusted` is that of its weakest condition."""
    test, sizes = findings.test, sampled.sizes
    size, other = sizes[end], sizes[1 - end]
    common = findings.binned.common(end)
    common.sort(key=lambda c: c.counts[1 - end] * size - c.counts[end] * other)
    conditions, p_values, sets, in_both = [], [], [], []
    for candidate in common:
        mask = candidate.mask()
        p = test.p_value(mask, end) * test.correction([test.choices(candidate.condition)])
        if p <= findings.settings.alpha:
            conditions.append(candidate.condition)
            p_values.append(p)
            in_both.append(bitsets.pack(mask[None]))
            sets.append(bitsets.pack((mask[sizes[0] :] if end else mask[: sizes[0]])[None]))
    if not conditions:
        return None, ()
    packed = np.concatenate(sets)
    distinct = without_copies(
        np.concatenate(in_both), sum(sizes), lambda k: columns.meets(conditions[k])
    )
    chosen = [distinct[k] for k in longest_conjunction(packed[distinct], size)]
    traits = tuple(sampled.measured([conditions[k]], end, p_values[k]) for k in chosen)
    weakest = max(trait.p_adjusted for trait in traits)
    portrait = sampled.measured([conditions[k] for k in chosen], end, weakest)
    return sampled.reworded(portrait), tuple(map(sampled.reworded, traits))


def without_copies(sets: Bits, n_rows: int, everywhere: Callable[[int], Mask]) -> list[int]:
    """The sets that do not repeat an earlier one, as columns that copy each other make them do.

    `sets` holds the `n_rows` of both ends. Different facts may agree there, so a copy must also
    agree `everywhere`: on the rows of the whole list.
    """
    is_kept, most = np.zeros(len(sets), bool), int(_COPY * n_rows)
    for k in range(len(sets)):
        earlier = np.flatnonzero(is_kept[:k] & (count_differences(sets[:k], sets[k], most) <= most))
        is_kept[k] = not any(_agree(everywhere(k), everywhere(j)) for j in earlier.tolist())
    return np.flatnonzero(is_kept).tolist()


def longest_conjunction(sets: Bits, n_rows: int) -> list[int]:
    """The most sets that share over half of the `n_rows`, found by a beam search.

    A tie goes to the sets that share the most rows, and then to the earlier sets.
    """
    members = np.zeros((1, len(sets)), bool)  # Of each rule in the beam.
    rows = np.full((1, sets.shape[1]), ~np.uint64(0))
    while True:
        width = _WIDE if members[0].sum() < _WIDE_LEVELS else _NARROW
        counts = np.empty((len(rows), 2, len(sets)), np.int64)
        for some, out in zip(rows, counts, strict=True):
            count_new(sets, some, some, out)
        shared = np.where(members, 0, counts[:, 0])
        parents, added = np.nonzero(2 * shared > n_rows)
        if not len(parents):
            return np.flatnonzero(members[0]).tolist()
        lateness = (members @ np.arange(len(sets)))[parents] + added
        children: dict[bytes, tuple[Mask, Bits]] = {}
        for k in np.lexsort([lateness, -shared[parents, added]]):
            child = members[parents[k]].copy()
            child[added[k]] = True
            children[child.tobytes()] = child, rows[parents[k]] & sets[added[k]]
            if len(children) == width:
                break
        members, rows = map(np.array, zip(*children.values(), strict=True))


def _agree(mask: Mask, other: Mask) -> bool:
    n_meeting = np.count_nonzero(mask)
    return bool(np.count_nonzero(mask != other) <= _COPY * min(n_meeting, len(mask) - n_meeting))
