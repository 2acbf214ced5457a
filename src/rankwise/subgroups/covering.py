"""Find several segments: set the rows of each aside, and search the rest for the next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.arrays import Mask
from rankwise.core.kernels import Map
from rankwise.core.progress import Progress, no_progress
from rankwise.rules.grid import Column, Term
from rankwise.subgroups.contrasts import contrasts_of, log_p_value
from rankwise.subgroups.figures import Side
from rankwise.subgroups.inputs import Settings
from rankwise.subgroups.search import Found, Search
from rankwise.subgroups.space import Space

_SAME_ROWS = 0.7  # Two rules with this Jaccard index describe one segment.
_RELATED_ROWS = 0.3  # With this Jaccard index, a rule that is chosen again replaces the old one.
_CLEARLY_LARGER = 1.2  # Times the rows in no segment.
_ALIKE = 0.1  # Of the largest distance between two parts.
_LEVEL_TO_DIVIDE = 0.01  # Of `alpha`.
_DISTANCE_TO_DIVIDE = 0.02  # Of the distance from the rows in no segment.
_MIN_COVERED = 0.85  # The share of the unusual rows that a second search must cover.


@dataclass(frozen=True)
class Covering:
    space: Space
    settings: Settings
    each: Map
    progress: Progress = no_progress

    def run(self) -> tuple[list[Found], bool]:
        """The segments, strongest first, and whether the rest was searched to the end."""
        avoided = self._rows([])
        found, complete = self._cover(avoided)
        # The ordinary rows often have the simplest rule, such as "neither old nor in the north".
        # If they were taken for a segment, search again for rules that leave them out.
        if found and (ordinary := self._ordinary_rows(found)) is not None:
            again, is_complete = self._cover(ordinary)
            if self._size(self._rows(again) & ~ordinary) >= _MIN_COVERED * self._size(~ordinary):
                found, complete, avoided = again, is_complete, ordinary
        found = self._divided(self._chosen_again(found, avoided))
        distinct: list[Found] = []
        for one in sorted(found, key=lambda one: (one.log_p, one.terms)):
            rows = self._rows([one])
            if all(self._jaccard(rows, self._rows([other])) < _SAME_ROWS for other in distinct):
                distinct.append(one)
        return distinct, complete

    def _cover(self, avoided: Mask) -> tuple[list[Found], bool]:
        found: list[Found] = []
        while True:
            self.progress("Searching for segments", len(found) / self.settings.max_segments)
            new = self._next(found, avoided)
            if new is None or len(found) == self.settings.max_segments:
                return found, new is None
            found.append(new)

    def _ordinary_rows(self, found: list[Found]) -> Mask | None:
        """The most rows that rank alike, unless those in no segment are about as many.

        The parts compared are the rows that each segment adds, and the rest.
        """
        parts = [self._rows([one]) & ~self._rows(found[:k]) for k, one in enumerate(found)]
        parts.append(~self._rows(found))
        sides = [Side(self.space.votes, rows) for rows in parts]
        distances = np.array([[one.distance(other) for other in sides] for one in sides])
        alike = distances <= _ALIKE * distances.max()
        sizes = (alike * np.array(list(map(self._size, parts)))).sum(axis=1)
        if sizes.max() <= _CLEARLY_LARGER * sizes[-1]:
            return None
        return np.logical_or.reduce(np.array(parts)[alike[sizes.argmax()]])  # type: ignore[no-any-return]

    def _chosen_again(self, found: list[Found], avoided: Mask) -> list[Found]:
        """Choose each rule again without the later segments, which disturbed the first choice."""
        for old in found[:-1]:
            others = [one for one in found if one is not old]
            rest, rows = ~self._rows(others), self._rows([old])
            if 2 * self._size(rows & rest) < self._size(rows):
                continue
            again = self._next(others, avoided)
            if again is None:
                found = others
            elif self._jaccard(self._rows([again]) & rest, rows & rest) >= _RELATED_ROWS:
                found = [again if one is old else one for one in found]
        return found

    def _divided(self, found: list[Found]) -> list[Found]:
        """Replace a segment by its two parts, where these clearly rank differently."""
        done: list[Found] = []
        waiting, rest = list(found), ~self._rows(found)
        while waiting and len(done) + len(waiting) < self.settings.max_segments:
            one = waiting.pop(0)
            parts = self._parts(one, self._rows([one]) & ~self._rows(done + waiting), rest)
            waiting += parts
            done += [] if parts else [one]
        return done + waiting

    def _parts(self, whole: Found, own: Mask, rest: Mask) -> list[Found]:
        """Two rules that divide `whole`, if each of them also differs from the `rest`."""
        space, settings = self.space, self.settings
        if space.votes.copies[own].sum() < 2 * settings.min_rows or not rest.any():
            return []
        strict = replace(settings, max_length=1, alpha=settings.alpha * _LEVEL_TO_DIVIDE)
        inner = Search(space, own, self._rows([]), strict, self.each).best()
        if inner is None:
            return []
        [cut] = inner.terms
        kept = tuple(term for term in whole.terms if term.column != cut.column)
        span = next((term for term in whole.terms if term.column == cut.column), None)
        halves = _halves(space.columns[cut.column], cut, span, self._rows([whole]))
        if not halves or len(kept) == settings.max_length:
            return []
        masks = [space.meets([half]) & own for half in halves]
        one, other, others = (Side(space.votes, rows) for rows in (*masks, rest))
        farthest = max(one.distance(others), other.distance(others))
        if one.distance(other) <= _DISTANCE_TO_DIVIDE * farthest:
            return []
        parts = []
        for half, rows in zip(halves, masks, strict=True):
            terms, compared = (*kept, half), rows | rest
            log_p = log_p_value(contrasts_of(space.votes.take(compared)), rows[compared])
            log_p += space.highest_cost(terms, settings.max_length)
            parts.append(Found(terms, max(log_p, whole.log_p)))
        return parts if all(part.log_p <= math.log(settings.alpha) for part in parts) else []

    def _next(self, found: Sequence[Found], avoided: Mask) -> Found | None:
        active = ~self._rows(found)
        if self.space.votes.copies[active].sum() < 2 * self.settings.min_rows:
            return None
        new = Search(self.space, active, avoided, self.settings, self.each).best()
        if new is None or not (self._rows([new]) & active).any():
            return None
        for earlier in found:
            new = self._trimmed(new, earlier, active)
        return new

    def _trimmed(self, new: Found, earlier: Found, active: Mask) -> Found:
        """After `x >= 70`, write `x >= 50` as `50 <= x < 70`, since the rest was set aside."""
        bounds = {term.column: term for term in earlier.terms}
        if bounds.keys() != {term.column for term in new.terms}:
            return new
        rows, terms = self._rows([new]) & active, []
        for term in new.terms:
            ranks, other = self.space.columns[term.column].ranks[rows], bounds[term.column]
            if ranks.max() < other.first:
                term = term._replace(stop=min(term.stop, other.first))
            elif ranks.min() >= other.stop:
                term = term._replace(first=max(term.first, other.stop))
            terms.append(term)
        return replace(new, terms=tuple(terms))

    def _rows(self, found: Sequence[Found]) -> Mask:
        rows = np.zeros(len(self.space.votes.Y), bool)
        for one in found:
            rows |= self.space.meets(one.terms)
        return rows

    def _size(self, rows: Mask) -> float:
        return float(self.space.votes.weights[rows].sum())

    def _jaccard(self, one: Mask, other: Mask) -> float:
        return self._size(one & other) / self._size(one | other)


def _halves(column: Column, cut: Term, span: Term | None, rows: Mask) -> list[Term]:
    """`cut` within `span`, and a term for the other `rows`. Empty if there is no such term."""
    others, n_levels = column.ranks[rows & ~column.meets(cut)], len(column.levels)
    if not len(others):
        return []
    low, high = int(others.min()), int(others.max())
    if low == high == n_levels or (low == high and not column.is_ordered):
        return [cut, Term(cut.column, low, low + 1)]
    if not column.is_ordered or high == n_levels:
        return []
    span = span or Term(cut.column, 0, n_levels)
    if cut.first == n_levels:
        return [cut, span]
    at = cut.first if high < cut.first else cut.stop if low >= cut.stop else None
    return [] if at is None else [span._replace(stop=at), span._replace(first=at)]
