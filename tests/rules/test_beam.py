from itertools import combinations

import numpy as np

from rankwise.rules.beam import beam_search


def search(score, n_conditions, *options, **more):
    def additions(rule):
        return {k: score((*rule, k)) for k in reversed(range(n_conditions)) if k not in rule}

    return beam_search(additions, *options, **more)


def test_a_wide_beam_ranks_every_rule():
    together = np.random.default_rng(0).integers(10**9, size=(6, 6))

    def score(rule):
        return together[np.ix_(rule, rule)].sum()

    every = [sorted(combinations(range(6), n), key=score, reverse=True) for n in (1, 2, 3)]
    assert search(score, 6, 3, 100) == every


def test_a_narrow_beam_extends_only_the_best_rules():
    assert search(sum, 3, 2, 1) == [[(2,), (1,), (0,)], [(1, 2), (0, 2)]]


def test_a_tie_goes_to_the_earlier_find_unless_it_is_broken():
    assert search(len, 2, 1, 1) == [[(1,), (0,)]]
    assert search(len, 2, 1, 1, tie_break=lambda rule: rule) == [[(0,), (1,)]]
