"""Search for the rules that together score best, by adding, dropping and replacing conditions."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from rankwise.core.arrays import Integers
from rankwise.explanation.summary.objective import (
    PRICE_OF_COPY,
    USUAL_SIZE,
    VALUES_A_CONDITION,
    Objective,
)
from rankwise.explanation.summary.search_rows import Draft, Drafts, Part, PartGrid

_N_TRIED = 3  # Of a pass's best columns.
_MOST_VALUES = 4 * VALUES_A_CONDITION  # In a set.
_WIDTHS = (1.0, 0.2, 4.0)  # How wide a new rule is grown. See `_grown`.
_WIDEST = 30.0  # A last try. When few rows are left, the others grow from a chance cluster.
_TINY = 1e-9

IsAllowed = Callable[[Draft], bool]


class Search:
    """One end's search, on some of the grid's `columns`, and among some of its `rows`."""

    def __init__(
        self,
        grid: PartGrid,
        objective: Objective,
        is_allowed: IsAllowed,
        limits: tuple[int, int],
        columns: Integers,
        rows: int,
    ) -> None:
        self.grid, self.objective, self.is_allowed = grid, objective, is_allowed
        self.most_rules, self.longest = limits
        self.columns, self.every = columns, rows
        self.promise: Counter[int] = Counter()  # How often each column was among a pass's best.
        self._passes: dict[tuple[int, float, float, int], list[tuple[float, Part]]] = {}
        self.optima: dict[Drafts, None] = {}  # Every local optimum that was reached.
        self._best_rules: dict[tuple[frozenset[Draft], Draft], Draft] = {}
        self._meeting: dict[Draft, int] = {}

    def value(self, drafts: Drafts) -> float:
        return self.f_score(self.meeting_any(drafts)) - self.cost(drafts)

    def cost(self, drafts: Drafts) -> float:
        grid, units, size, columns = self.grid, 0.0, 0, []
        for draft in drafts:
            for part in draft:
                known = grid[part]
                units, size = units + known.units, size + known.size
                columns.append(part[0])
        copies = PRICE_OF_COPY * grid.n_copies(frozenset(columns))
        return float(self.objective.cost(units, size)) + copies

    def f_score(self, rows: int) -> float:
        own, rest = self.grid.counts(rows)
        return float(self.objective.f_score(own, rest * self.grid.weight))

    def meeting(self, draft: Draft) -> int:
        if draft not in self._meeting:
            rows = self.meeting(draft[:-1]) & self.grid[draft[-1]].rows if draft else self.every
            self._meeting[draft] = rows
        return self._meeting[draft]

    def meeting_any(self, drafts: Drafts) -> int:
        rows = 0
        for draft in drafts:
            rows |= self.meeting(draft)
        return rows

    def extended(self, drafts: Drafts, n_tries: int | None = None) -> Drafts:
        """Add rules for as long as that raises the value."""
        drafts, widths = self.improved(drafts), (*_WIDTHS, _WIDEST)[:n_tries]
        while True:
            tries = (self._with_new_rule(drafts, width, 0) for width in widths)
            floor = self.value(drafts) + _TINY
            better = next((one for one in tries if self.value(one) > floor), None)
            if better is None:
                return drafts
            drafts = better

    def restarted(self, drafts: Drafts, n_restarts: int, rng: np.random.Generator) -> Drafts:
        """Leave a local optimum: drop a rule or narrow it, and grow others in another way."""
        for _ in range(n_restarts):
            start = drafts
            if drafts:
                k = int(rng.integers(len(drafts)))
                start = drafts[:k] + drafts[k + 1 :]
                match rng.integers(4):
                    case 0:
                        start += self._narrowed(drafts[k], start)
                    case 1:
                        start = start[1:]
            width, skipped = _WIDTHS[rng.integers(len(_WIDTHS))], int(rng.integers(_N_TRIED))
            found = self.extended(self._with_new_rule(start, width, skipped), 1)
            if self.value(found) > self.value(drafts) + _TINY:
                drafts = found
        return drafts

    def improved(self, drafts: Drafts) -> Drafts:
        """Change one condition or drop one rule at a time, until no change raises the value."""
        k = n_unchanged = 0
        while n_unchanged < len(drafts):
            k = (k - 1) % len(drafts)
            others = drafts[:k] + drafts[k + 1 :]
            key = frozenset(others), drafts[k]
            if key not in self._best_rules:
                self._best_rules[key] = self._best_neighbour(others, drafts[k])
            best = self._best_rules[key]
            n_unchanged = n_unchanged + 1 if best == drafts[k] else 0
            if best and best != drafts[k]:
                drafts, k = (*others[:k], best, *others[k:]), k + 1
            elif not best:
                drafts = others
        self.optima[tuple(sorted(drafts))] = None
        return drafts

    def neighbours(self, drafts: Drafts) -> Iterator[Draft]:
        """The best few rules within one change of each of these."""
        for k, draft in enumerate(drafts):
            others = drafts[:k] + drafts[k + 1 :]
            yield from (
                one for _, one in self._changes(others, self.meeting_any(others), draft) if one
            )

    def _best_neighbour(self, others: Drafts, draft: Draft) -> Draft:
        """The best allowed rule within one change of `draft`. It is empty if no rule is better."""
        covered = self.meeting_any(others)

        def value(parts: Draft) -> float:
            rows = covered | self.meeting(parts) if parts else covered
            return self.f_score(rows) - self.cost((*others, parts))

        best, floor = draft, value(draft) + _TINY
        for most, parts in sorted(self._changes(others, covered, draft), reverse=True):
            if most <= floor:
                break
            if (found := value(parts)) > floor and (not parts or self.is_allowed(parts)):
                best, floor = parts, found
        return best

    def _changes(self, others: Drafts, covered: int, draft: Draft) -> list[tuple[float, Draft]]:
        """Rules that could take the place of `draft`, each with the most that it could be worth."""
        grid, objective = self.grid, self.objective
        own, rest = grid.counts(covered)
        a, b = float(own), objective.offset + own + rest * grid.weight
        fixed = [grid[part] for one in others for part in one]
        units, size = sum([one.units for one in fixed]), sum([one.size for one in fixed])
        found: list[tuple[float, Draft]] = [
            (objective.scale * a / b - objective.cost(units, size), ())
        ]
        bases, left = list(combinations(draft, len(draft) - 1)), self.every ^ covered
        for base in [*bases, draft] if len(draft) < self.longest else bases:
            rows = self.meeting(base) & left
            all_units, all_size = units + sum([grid[p].units for p in base]), size + grid.size(base)
            if base and base is not draft:
                found.append(
                    (self.f_score(covered | rows) - objective.cost(all_units, all_size), base)
                )
            price = objective.cost(all_units, all_size + 1)
            for score, part in self._best_parts(
                rows, a, b, objective.scale, USUAL_SIZE - all_size, base
            ):
                found.append((score - price, tuple(sorted((*base, part)))))
        return found

    def _with_new_rule(self, drafts: Drafts, width: float, skipped: int) -> Drafts:
        """Add a rule even if it lowers the value, since the others may then become narrower."""
        if len(drafts) >= self.most_rules:
            return drafts
        grown = list(self._grown((), self.every & ~self.meeting_any(drafts), width, skipped))
        if width == _WIDEST and grown:
            grown.append(self._refitted(drafts, grown[-1]))
        shorter = [some for draft in grown[1:] for some in combinations(draft, len(draft) - 1)]
        options = sorted(
            dict.fromkeys(grown + shorter), key=lambda new: -self.value((*drafts, new))
        )
        new = next(filter(self.is_allowed, options), None)
        # The search starts from the last rule, so the new one is fitted before it is judged.
        return drafts if new is None else self.improved((new, *drafts))

    def _refitted(self, others: Drafts, draft: Draft) -> Draft:
        """Replace one condition at a time while the value rises, even if the rule is not allowed.

        A rule that was grown very wide has the right columns sooner than it is significant.
        """
        covered = self.meeting_any(others)
        while True:
            changes = self._changes(others, covered, draft)
            options = [draft, *(new for _, new in changes if len(new) == len(draft))]
            best = max(options, key=lambda new: self.value((*others, new)))
            if best == draft:
                return draft
            draft = best

    def _narrowed(self, draft: Draft, others: Drafts) -> Drafts:
        left = self.meeting(draft) & ~self.meeting_any(others)
        narrower = next(self._grown(draft, left, min(_WIDTHS), 0), None)
        return (narrower,) if narrower and self.is_allowed(narrower) else ()

    def _grown(self, draft: Draft, left: int, width: float, skipped: int) -> Iterator[Draft]:
        """Ever longer rules for the rows `left`. The first step passes over `skipped` columns.

        Each step maximises the m-estimate of precision, which is the precision once m average rows
        are added. Here m is `width` times the rows of the end that are left.
        """
        own, rest = self.grid.counts(left)
        if not own or not rest:
            return
        added = width * own * self.objective.beta**2
        ratio = added * own / (own + rest * self.grid.weight), added
        while len(draft) < self.longest:
            found = self._best_parts(left & self.meeting(draft), *ratio, 1.0, USUAL_SIZE, draft)
            if not found:
                return
            draft = tuple(sorted((*draft, found[min(skipped, len(found) - 1)][1])))
            skipped = 0
            yield draft

    def _best_parts(
        self, rows: int, a: float, b: float, scale: float, room: int, base: Draft
    ) -> list[tuple[float, Part]]:
        """The best conditions to filter `rows` by, on the columns that `base` does not use."""
        most_values = min(max(room, 1) * VALUES_A_CONDITION, _MOST_VALUES)
        key = rows, a, b, most_values
        if key not in self._passes:
            terms = (
                a,
                b,
                scale,
                self.grid.weight,
                self.objective.price * scale / self.objective.scale,
            )
            scores, bins = self.grid.scan(rows, self.columns, terms, most_values)
            best = (-scores).argsort(kind="stable")[: _N_TRIED + self.longest]
            parts = zip(self.columns[best].tolist(), bins[best].tolist(), strict=True)
            self._passes[key] = [
                p for p in zip(scores[best].tolist(), parts, strict=True) if p[1][1]
            ]
            self.promise.update(part[0] for _, part in self._passes[key])
        used = [column for column, _ in base]
        return [found for found in self._passes[key] if found[1][0] not in used][:_N_TRIED]
