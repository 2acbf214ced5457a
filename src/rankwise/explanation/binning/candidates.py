"""Turn each attribute into conditions, and count them in both ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.explanation.binning.attributes import Attribute, Candidate, read_attributes
from rankwise.explanation.ends.cut import Cut
from rankwise.explanation.inputs.settings import abridged
from rankwise.reading.cells.text import MANY
from rankwise.reading.cells.words import Split, Vocabulary, split_of, vocabulary_of
from rankwise.rules.conditions import Missing
from rankwise.rules.edges import HISTOGRAM_BINS
from rankwise.rules.grid import Bins
from rankwise.rules.measures import Thresholds, gain
from rankwise.rules.privacy import FEWEST_ROWS

_MOST_WORDS, _MOST_WORDS_IN_ALL = 300, 1_200  # Of one column, and of the table.


def candidates(attribute: Attribute, sizes: tuple[int, int], fewest: int = 0) -> list[Candidate]:
    """The conditions on this attribute that the search may use.

    Values and bins with fewer than `fewest` rows in both ends may be left out.
    """
    if attribute.bins is None and not is_categorical(attribute):
        return _best_intervals(attribute, sizes) + _missing(attribute, sizes)
    return partition(attribute, sizes, fewest)


def partition(attribute: Attribute, sizes: tuple[int, int], fewest: int = 0) -> list[Candidate]:
    """Conditions such that each row meets exactly one of them."""
    bins = _bins(attribute)
    starts, (top, bottom) = bins.starts, bins.below(attribute.below).tolist()
    found = [
        Candidate(bins.condition(k, k + 1), attribute, range(starts[k], starts[k + 1]), counts)
        for k in range(bins.n_bins)
        if max(counts := (top[k + 1] - top[k], bottom[k + 1] - bottom[k])) >= fewest
    ]
    return found + _missing(attribute, sizes)


def names_values(attribute: Attribute) -> bool:
    """Whether `partition` gives a condition for each value, and not intervals."""
    bins = HISTOGRAM_BINS if attribute.bins is None else attribute.bins
    return isinstance(bins, int) and _one_per_value(attribute, bins)


def is_categorical(attribute: Attribute) -> bool:
    """Text, booleans, columns named as such, and numbers or dates with two values."""
    return _one_per_value(attribute, 2)


def _one_per_value(attribute: Attribute, most: int) -> bool:
    levels = attribute.levels
    if attribute.categories is not None:
        return True
    return attribute.n_values <= most and not (levels.dtype.kind == "f" and np.isinf(levels).any())


def _bins(attribute: Attribute) -> Bins:
    name, levels = attribute.name, attribute.levels
    if names_values(attribute):
        return Bins.of_values(name, attribute.categories or levels.tolist())
    asked = HISTOGRAM_BINS if attribute.bins is None else attribute.bins
    edges = attribute.edges(asked) if isinstance(asked, int) else _given_edges(attribute, asked)
    return Bins.between(name, levels, edges)


def _missing(attribute: Attribute, sizes: tuple[int, int]) -> list[Candidate]:
    if attribute.missing is None:
        return []
    top, bottom = (sizes - attribute.below[:, -1]).tolist()
    return [Candidate(Missing(attribute.name), attribute, None, (top, bottom))]


def _best_intervals(attribute: Attribute, sizes: tuple[int, int]) -> list[Candidate]:
    """For each end, the interval of highest leverage on the grid, if that is positive.

    Gain adds up over the bins, so this is a maximum subarray. A tie goes to the widest.
    """
    bins = Bins.between(attribute.name, attribute.levels, attribute.edges(None))
    below = bins.below(attribute.below)
    for_top = gain(below[0], below[1], *sizes)
    found = []
    for end, running in enumerate((for_top, -for_top)):
        best_up_to = running - np.minimum.accumulate(running)
        j = len(running) - 1 - int(best_up_to[::-1].argmax())
        if best_up_to[j] > 0:
            i, usable = int(running[:j].argmin()), (end == 0, end == 1)
            top, bottom = (below[:, j] - below[:, i]).tolist()
            levels = range(*bins.ranks(i, j))
            found.append(Candidate(bins.condition(i, j), attribute, levels, (top, bottom), usable))
    return found


def _given_edges(attribute: Attribute, given: Sequence[Any]) -> NDArray[Any]:
    is_date = attribute.levels.dtype.kind == "M"
    problem = InputError(
        f"The edges in `bins` for {attribute.name!r} must be "
        f"{'dates such as 2024-01-31' if is_date else 'finite numbers'}, in rising order and with "
        f"no repeats, not {abridged(given)}."
    )
    try:
        # The time zone is dropped, as the column's was.
        local = [e.replace(tzinfo=None) if isinstance(e, datetime) else e for e in given]
        edges = np.array(local, "datetime64" if is_date else None)
    except (TypeError, ValueError):
        raise problem from None
    if edges.ndim != 1 or not len(edges) or edges.dtype.kind not in ("M" if is_date else "iuf"):
        raise problem
    if not np.isfinite(edges).all() or (edges[1:] <= edges[:-1]).any():
        raise problem
    if is_date:
        days = edges.astype(attribute.levels.dtype)
        return days if (days == edges).all() else edges.astype("datetime64[us]")
    return edges


@dataclass(frozen=True)
class Binned:
    """The conditions that rules can be made of, each counted in both ends."""

    cut: Cut
    attributes: list[Attribute]
    thresholds: Thresholds
    candidates: list[Candidate]  # Those too rare to pass the thresholds may be left out.
    notes: tuple[Note, ...]  # On the columns that were skipped.
    splits: dict[str, Split]  # The columns of tags or free text, which are no attributes.

    @cached_property
    def vocabularies(self) -> dict[str, Vocabulary]:
        """The tags and words that the summary may use. The ranking plays no part in the choice."""
        frame, roles = self.cut.table.frame, self.cut.table.roles
        splits = self.splits | {
            one.name: split
            for one in self.attributes
            if one.categories and one.n_values > MANY and one.name not in roles.categorical
            if (split := split_of(frame[one.name]))
        }
        most = max(1, min(_MOST_WORDS, _MOST_WORDS_IN_ALL // max(len(splits), 1)))
        found = {n: vocabulary_of(frame[n], one, most, FEWEST_ROWS) for n, one in splits.items()}
        return {name: one for name, one in found.items() if one.parts}

    @property
    def names(self) -> list[str]:
        """The columns that the summary may use, in the order of the table."""
        used = {*self.splits, *(attribute.name for attribute in self.attributes)}
        return [name for name in self.cut.table.roles.attributes if name in used]

    @cached_property
    def all_candidates(self) -> list[Candidate]:
        """Every condition, however rare."""
        return [c for one in self.attributes for c in candidates(one, self.thresholds.sizes)]

    def common(self, end: int) -> list[Candidate]:
        """The conditions that a rule for this end may use, and that over half of it meets."""
        size = self.thresholds.sizes[end]
        are_all_here = 2 * _fewest_rows(self.thresholds) <= size
        every = self.candidates if are_all_here else self.all_candidates
        return [c for c in every if c.usable[end] and 2 * c.counts[end] > size]


def _fewest_rows(thresholds: Thresholds) -> int:
    return min(thresholds.min_count(0), thresholds.min_count(1))


def bin_columns(cut: Cut) -> Binned:
    table, sizes = cut.table, cut.ends.sizes
    settings = table.settings
    attributes, splits, notes = read_attributes(
        table.frame, cut.n_rows, cut.ends, table.roles, settings
    )
    thresholds = Thresholds.of(sizes, settings.min_coverage, settings.min_leverage)
    fewest = _fewest_rows(thresholds)
    found = [c for attribute in attributes for c in candidates(attribute, sizes, fewest)]
    return Binned(cut, attributes, thresholds, found, tuple(notes), splits)
