import re
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from rankwise.features.words import Cells, places_of

PIECES = ["tea", "Tea", "café", "x1", "it's", "?", "日本", "a_b", " ", "\n", "\x1f", "|", "| "]


def slow_terms(cell, split):
    cell = (cell or "").lower()
    if split == "|":
        return list({tag.strip(" ") for tag in cell.split("|")} - {""})
    words = re.findall(r"[0-9a-zé]+|\S", cell)
    return [*words, *map(" ".join, pairwise(words))]


@pytest.mark.parametrize("split", ["words", "|"])
@pytest.mark.parametrize("seed", range(10))
def test_terms_are_counted_as_a_plain_loop_counts_them(seed, split):
    rng = np.random.default_rng(seed)
    texts = [None, *("".join(rng.choice(PIECES, n)) for n in rng.integers(9, size=4 * seed))]
    rows = np.flatnonzero(rng.random(len(texts)) < 0.8)
    slow = [Counter(slow_terms(text, split)) for text in texts]
    n_rows = Counter(term for row in rows for term in slow[row])
    best = sorted((-n, term) for term, n in n_rows.items() if n >= 2)[:12]

    cells = Cells.of(pl.Series(texts, dtype=pl.String), split)
    terms = cells.common(rows, 2, 12)

    assert list(terms) == sorted(term for _, term in best)
    found = cells.counts(places_of(terms)).toarray()
    assert found.tolist() == [[one[term] for term in terms] for one in slow]
