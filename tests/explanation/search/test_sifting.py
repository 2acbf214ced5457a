import numba
import numpy as np

from rankwise.explanation.search.walk import EARLIER, LANES, LAST, PICK, sift
from rankwise.rules import bitsets


def test_sifting_keeps_what_a_plain_loop_keeps():
    rng, compiled = np.random.default_rng(0), numba.njit(sift)
    for _ in range(200):
        n_rows, n = rng.choice([1, 512, 513, 1500]), int(rng.integers(30))
        masks = rng.random((12, n_rows)) < rng.choice([0.5, 0.9, 1], (12, 1))
        lists = rng.integers(12, size=(2, 3, n + LANES), dtype=np.int32)
        source, start = int(rng.integers(2)), int(rng.integers(n + 1))
        u, v, least = test = rng.integers([0, -2, -n_rows], [3, 3, n_rows]).tolist()
        expected = [
            (pick, count, last)
            for pick, last in lists[source, [PICK, LAST], start:n].T.tolist()
            if u * last + v * (count := (masks[1] & masks[pick]).sum()) >= least
        ]
        first = bitsets.pack(~masks)
        sets = bitsets.side_by_side(first, bitsets.pack(masks))
        words = first.shape[1], sets.shape[1]
        n_kept = compiled(sets[:2], 1, sets, lists, (source, start, n), words, tuple(test))
        assert list(zip(*lists[1, [PICK, LAST, EARLIER], :n_kept], strict=True)) == expected
