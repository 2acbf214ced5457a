"""The rows that stand for the whole list: both ends, and a bounded sample of the middle."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.explanation.ends import Ends, group_codes
from rankwise.explanation.ranking import Ranking

MAX_MIDDLE = 60_000
MIDDLE = 2  # As a `side`, beside 0 for the top and 1 for the bottom.


@dataclass(frozen=True)
class Sample:
    """The rows of the top, of the bottom and of the middle, each part by group and then by rank."""

    rows: NDArray[np.intp]  # In the table.
    sides: NDArray[np.int64]
    groups: NDArray[np.int64]
    weights: NDArray[np.float64]  # How many rows of the table each stands for.
    depths: NDArray[np.float64]  # From 0 at the head of its ranking to 1 at the foot.

    def thinned(self, most: tuple[int, int, int], rng: np.random.Generator) -> "Sample":
        """Keep at random at `most` so many rows of each side, and weigh them up."""
        kept, weights = [], self.weights.copy()
        for side, limit in enumerate(most):
            members = np.flatnonzero(self.sides == side)
            if len(members) > limit:
                weights[members] *= len(members) / limit
                members = np.sort(rng.choice(members, limit, replace=False))
            kept.append(members)
        index = np.concatenate(kept)
        return Sample(
            self.rows[index],
            self.sides[index],
            self.groups[index],
            weights[index],
            self.depths[index],
        )


def draw_sample(
    features: pl.DataFrame,
    ranking: Ranking,
    groups: pl.Series | None,
    ends: Ends,
    rng: np.random.Generator,
) -> Sample:
    """Tied rows are ordered by their content, so that no draw depends on the table's order."""
    order, values = ranking.order()
    if (values[1:] == values[:-1]).any():
        alike = features.with_columns(pl.selectors.numeric().cast(pl.Float64).fill_nan(None))
        block = np.cumsum(np.append(False, values[1:] != values[:-1]))
        order = order[np.lexsort([alike.hash_rows().to_numpy()[order], block])]
    codes = np.zeros(len(order), int) if groups is None else group_codes(groups)[order]
    by_group = np.argsort(codes, kind="stable")
    order, codes = order[by_group], codes[by_group]
    sides = np.full(features.height, MIDDLE)
    sides[ends.top], sides[ends.bottom] = 0, 1
    has_ends = np.isin(codes, codes[sides[order] == 0])  # A skipped group has no middle either.
    order, codes = order[has_ends], codes[has_ends]
    sizes = np.bincount(codes)
    depths = (np.arange(len(order)) - (sizes.cumsum() - sizes)[codes] + 0.5) / sizes[codes]
    everyone = Sample(order, sides[order], codes, np.ones(len(order)), depths)
    return everyone.thinned((*ends.sizes, MAX_MIDDLE), rng)
