"""The rows that stand for the whole list: both ends, and a bounded sample of the middle."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers
from rankwise.explanation.ends.cut import Ends, group_codes
from rankwise.explanation.ends.sizes import BOTTOM, MIDDLE, TOP
from rankwise.explanation.inputs import settings as limits
from rankwise.explanation.inputs.table import RankedTable

MAX_END = 30_000  # Of each end's rows, the most on which the summary is chosen.

_ROWS_TO_HASH = 100_000
_GOLDEN = 0.618033988749895


@dataclass(frozen=True)
class Sample:
    """The rows of the top, of the bottom and of the middle, each part by group and then by rank."""

    rows: NDArray[np.intp]  # In the table.
    sides: Integers
    groups: Integers
    weights: Floats  # How many rows of the table each stands for.
    depths: Floats  # From 0 at the top of its ranking to 1 at the bottom.

    def thinned(self, most: tuple[int, int, int], rng: np.random.Generator) -> "Sample":
        """Keep at `most` so many random rows of each side, and raise their weights to match."""
        kept, weights = [], self.weights.copy()
        for side, limit in enumerate(most):
            members = np.flatnonzero(self.sides == side)
            if len(members) > limit:
                weights[members] *= len(members) / limit
                members = np.sort(rng.choice(members, limit, replace=False))
            kept.append(members)
        return replace(self, weights=weights)._take(np.concatenate(kept))

    def without_middle(self) -> "Sample":
        return self._take(np.flatnonzero(self.sides != MIDDLE))

    def _take(self, index: NDArray[np.intp]) -> "Sample":
        return Sample(
            self.rows[index],
            self.sides[index],
            self.groups[index],
            self.weights[index],
            self.depths[index],
        )


def draw_sample(
    features: pl.DataFrame, table: RankedTable, ends: Ends, rng: np.random.Generator
) -> Sample:
    """Tied rows are ordered by their content, so that no draw depends on the table's order."""
    order, values = table.ranking.order()
    is_drawn = len(order) < sum(ends.sizes) + ends.between.sum()  # Streaming has drawn the sample.
    if not is_drawn and (repeats := values[1:] == values[:-1]).any():
        is_tied = np.append(False, repeats) | np.append(repeats, False)
        tied, block = order[is_tied], np.append(0, np.cumsum(~repeats))[is_tied]
        order[is_tied] = tied[np.lexsort([_hashes(features)[tied], block])]
    sides = np.full(features.height, MIDDLE)
    sides[ends.top], sides[ends.bottom] = TOP, BOTTOM
    codes = np.zeros(len(order), int)
    if table.groups is not None:
        codes = group_codes(table.groups)[order]
        by_group = np.argsort(codes, kind="stable")
        order, codes = order[by_group], codes[by_group]
        has_ends = np.isin(
            codes, codes[sides[order] == TOP]
        )  # A skipped group has no middle either.
        order, codes = order[has_ends], codes[has_ends]
    sides = sides[order]
    n_middle = np.count_nonzero(sides == MIDDLE)
    weights = np.where(sides == MIDDLE, ends.between.sum() / max(n_middle, 1), 1.0)
    held = Sample(order, sides, codes, weights, _depths(sides, codes, ends))
    return held.thinned((*ends.sizes, limits.MAX_MIDDLE), rng)


def _hashes(features: pl.DataFrame) -> NDArray[np.uint64]:
    alike = (
        pl.selectors.numeric().cast(pl.Float64).fill_nan(None),
        pl.selectors.enum().cast(pl.String),
    )
    slices = features.iter_slices(_ROWS_TO_HASH)
    return pl.concat([some.with_columns(*alike).hash_rows() for some in slices]).to_numpy()


def _depths(sides: Integers, codes: Integers, ends: Ends) -> Floats:
    """Where only some of a group's middle rows are held, they are spread evenly over it.

    A group has four stretches: the top, the rows above the bottom, the bottom, and any below it.
    """
    group = np.cumsum(np.append(False, codes[1:] != codes[:-1]))
    top, bottom = ends.by_group
    is_below = np.cumsum(sides == BOTTOM) == bottom.cumsum()[group]
    stretch = 4 * group + np.select([sides == TOP, sides == BOTTOM, is_below], [0, 2, 3], 1)
    lengths = np.column_stack([top, ends.gap, bottom, ends.between - ends.gap])
    held = np.bincount(stretch, minlength=lengths.size)
    steps = np.arange(len(codes)) - (held.cumsum() - held)[stretch] + 0.5
    if (held < lengths.ravel()).any():
        own = group[sides == MIDDLE]
        steps[sides == MIDDLE] += own * _GOLDEN % 1 - 0.5  # So that lone rows do not line up.
        steps = steps * lengths.ravel()[stretch] / held[stretch]
    places = (lengths.cumsum(axis=1) - lengths).ravel()[stretch] + steps
    depths: Floats = places / lengths.sum(axis=1)[group]
    return depths
