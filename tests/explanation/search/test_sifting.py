import numba
import numpy as np
import pytest

from rankwise.explanation.search import sifting
from rankwise.explanation.search.sifting import EARLIER, LANES, LAST, PICK
from rankwise.rules import bitsets


@pytest.mark.parametrize("on_any_cpu", [False, True])
def test_sifting_keeps_what_a_plain_loop_keeps(on_any_cpu, monkeypatch):
    if on_any_cpu:
        monkeypatch.setattr(sifting, "_has_avx2", lambda _: False)

    @numba.njit
    def sift_under_the_first(stack, sets, lists, span, test):
        sifting.intersect(stack, 0, sets, 0)
        return sifting.sift(stack, 1, sets, lists, span, test)

    rng = np.random.default_rng(0)
    for _ in range(200):
        n_rows, n = rng.choice([1, 512, 513, 1500]), int(rng.integers(30))
        masks = rng.random((12, n_rows)) < rng.choice([0.5, 0.9, 1], (12, 1))
        lists = rng.integers(12, size=(2, 3, n + LANES), dtype=np.int32)
        source, start = int(rng.integers(2)), int(rng.integers(n + 1))
        u, v, least = test = rng.integers([0, -2, -n_rows], [3, 3, n_rows]).tolist()
        expected = [
            (pick, count, last)
            for pick, last in lists[source, [PICK, LAST], start:n].T.tolist()
            if u * last + v * (count := (masks[0] & masks[1] & masks[pick]).sum()) >= least
        ]
        stack, sets = bitsets.pack(masks[1:3]), bitsets.pack(masks)
        n_kept = sift_under_the_first(stack, sets, lists, (source, start, n), tuple(test))
        assert list(zip(*lists[1, [PICK, LAST, EARLIER], :n_kept], strict=True)) == expected
