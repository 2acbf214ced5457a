import numpy as np
import pytest

from rankwise.explanation.search.p_values import each_fisher, fisher, log_factorials


@pytest.mark.parametrize("sizes", [(1, 1), (6, 9), (300, 40), (5_000, 5_000), (20_000, 1)])
def test_many_tests_at_once_equal_one_at_a_time(sizes):
    table = np.random.default_rng(0).integers([sizes[0] + 1, sizes[1] + 1, 2], size=(5_000, 3))
    logs, found = log_factorials(sum(sizes)), np.empty(len(table))
    each_fisher(table.astype(np.int32), *sizes, logs, found)
    assert found.tolist() == [
        fisher(counts[end], counts[1 - end], sizes[end], sizes[1 - end], logs)
        for *counts, end in table.tolist()
    ]
