"""Salleb-Aouissi, Huang and Waltz, Discovering Characterization Rules from Rankings."""

import numpy as np
import polars as pl
from sklearn.svm import LinearSVC

import rankwise
from benchmarks.papers.yrank import TABLE_2, TABLE_3, atherosclerosis_rules, toy_rules


def test_table_2():
    assert TABLE_2.items() <= toy_rules().items()


def test_table_3(data):
    found = atherosclerosis_rules(data)
    assert len(TABLE_3) == 34
    assert {rule: found.get(rule) for rule in TABLE_3} == TABLE_3


def test_the_ends_reveal_the_eleven_synthetic_attributes_and_the_classes_do_not():
    truth = {f"column_{k} = 1" for k in range(11)}
    from_ends, from_classes = [], []
    for seed in range(20):
        X = np.random.default_rng(seed).choice([-1, 1], (1000, 50))
        y = np.sign(X[:, :11].sum(axis=1))
        score = LinearSVC(random_state=0).fit(X, y).decision_function(X)
        for found, by in [(from_ends, score), (from_classes, y)]:
            ex = rankwise.explain(pl.DataFrame(X), score=by, min_leverage=0.08, max_length=1)
            found.append(set(ex.rules.filter(end="top")["rule"]))
    assert sum(truth <= found for found in from_ends) >= 17
    assert np.mean([len(found - truth) for found in from_ends]) < 0.5
    assert np.mean([len(found) for found in from_classes]) < 1
